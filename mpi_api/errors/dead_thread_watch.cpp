#include "mpi_api/errors/dead_thread_watch.hpp"

#include <unistd.h>

#include <thread>

#include "actors/rank/rank_actor.hpp"
#include "mpi_api/core/objects.hpp"
#include "mpi_api/fault_tolerance/mpi4py.hpp"
#include "os/process/thread_id.hpp"
#include "os/process/threads.hpp"

namespace troupe::api {
namespace {

bool is_deadlocked(const shm::process_page& page) {
  // A thread that sleeps inside MPI may be woken by a message.
  const std::uint64_t sleeps = page.done.sleeps.get();
  return page.sleep == shm::awake &&
         !os::has_free_thread(::getpid(), [](pid_t thread) { return thread == os::thread_id(); }) &&
         page.done.sleeps.get() == sleeps;
}

void end_world_on_deadlock(const shm::process_page& page) {
  constexpr std::chrono::milliseconds poll_period{100};
  do {
    std::this_thread::sleep_for(poll_period);
    if (page.phase != shm::mpi_phase::active) return;
    // The futures of a pool that has lost its thread never complete, however the program waits for them.
  } while (!is_deadlocked(page) && !has_python_pool());
  const rank_guard guard(the_lock);
  abort_job(std::nullopt, MPIX_ERR_PROC_FAILED,
            "a thread ended after a failure that it did not handle, and the others wait for it");
}

struct thread_exit_hook {
  const shm::process_page& page;

  ~thread_exit_hook() try {
    static std::atomic_flag is_watched;
    if (is_watched.test_and_set()) return;
    const os::signals_blocked quietly;
    std::thread(end_world_on_deadlock, std::cref(page)).detach();
  } catch (const std::system_error&) {
    return;  // With no thread to spare, it is as if the program had handled the error.
  }
};

}  // namespace

void watch_for_dead_thread() {
  if (os::thread_id() == ::getpid()) return;  // Its end is the process's.
  thread_local const thread_exit_hook sentinel{running_rank->page()};
}

}  // namespace troupe::api
