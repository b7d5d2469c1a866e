#include "mpi_api/progress_thread.hpp"

#include <csignal>
#include <thread>

#include "actors/rank/local_rank.hpp"
#include "model/settings.hpp"
#include "mpi_api/process.hpp"

namespace troupe::api {
namespace {

/// Not destroyed at exit, when it may still be running.
std::thread* helper = nullptr;

void keep_polling() {
  const rank_guard guard(the_lock);
  running_rank->progress().wait_until(
      [] { return helper == nullptr || helper->get_id() != std::this_thread::get_id(); });
}

}  // namespace

void start_progress_thread() {
  if (helper != nullptr || value_of(setting::async_progress) == 0) return;
  the_lock.enable();
  const rank_guard guard(the_lock);
  // Signals are for the program's own threads.
  sigset_t all, before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  helper = new std::thread(keep_polling);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void stop_progress_thread() {
  const std::unique_ptr<std::thread> leaving(std::exchange(helper, nullptr));
  if (!leaving) return;
  the_lock.spread_news();
  the_lock.without([&] { leaving->join(); });
}

}  // namespace troupe::api
