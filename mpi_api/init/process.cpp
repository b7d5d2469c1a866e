#include "mpi_api/init/process.hpp"

#include <strings.h>

#include "actors/rank/startup/rank_process.hpp"
#include "model/info.hpp"
#include "model/settings.hpp"
#include "mpi_api/core/objects.hpp"
#include "mpi_api/errors/error_handler.hpp"
#include "mpi_api/fault_tolerance/healing.hpp"
#include "mpi_api/init/progress_thread.hpp"
#include "os/process/limits.hpp"

namespace troupe::api {

lock_storage the_lock_storage;
rank_actor* running_rank = nullptr;
std::atomic<world_state> the_world = world_state::uninitialized;

namespace {

/// Never destroyed: the link to the supervisor must last as long as the process.
rank_process* process = nullptr;
int users = 0;

/// A process that cannot join its job has no handler to turn to.
rank_process* start_process() {
  try {
    load_settings();
    return new rank_process(the_lock, name_communicators);
  } catch (const std::exception& problem) {
    fmt::print(stderr, "troupe: {}\n", os::explain(problem));
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace

void fail_unstarted() { fail(error_class::other, "MPI_Init has not been called"); }

rank_actor& join_job() {
  if (process == nullptr) {
    process = start_process();
    running_rank = &process->rank();
  }
  return *running_rank;
}

rank_actor& supervised_rank() {
  rank_actor& rank = this_rank();
  process->find_supervisor();
  return rank;
}

rank_actor& add_user(int thread_level) {
  if (thread_level == MPI_THREAD_MULTIPLE) the_lock.enable();
  rank_actor& rank = join_job();
  ++users;
  rank.page().phase = shm::mpi_phase::active;
  rank.page().is_finalizing = false;
  return rank;
}

void start_threads() {
  start_progress_thread();
  if (checkpoint_thread* checkpoints = process->checkpoints()) {
    the_lock.enable();
    checkpoints->start();
  }
}

void remove_user() {
  // Without MPI_Finalize, the last session to close must flush the messages that are still to be sent.
  if (users == 1 && the_world != world_state::finalized) running_rank->flush([](process_id) { return true; });
  if (--users > 0) {
    running_rank->page().is_finalizing = false;
    return;
  }
  running_rank->page().phase = shm::mpi_phase::finalized;
  stop_progress_thread();
  process->background().stop();
}

bool is_of_first_world() { return process->is_of_first_world(); }

protocol::body_may_run enter_body(protocol::heals rules) { return process->enter_body(std::move(rules)); }

void require_world() {
  if (the_world == world_state::uninitialized) fail_unstarted();
  if (the_world == world_state::finalized) fail(error_class::other, "MPI_Finalize has been called");
}

void note_ulfm() {
  if (running_rank != nullptr) running_rank->tolerance().note_ulfm_call();
}

info launch_environment() {
  info environment;
  for (const auto& [key, value] : join_job().welcome().environment) {
    environment.set(key, std::string_view(value).substr(0, info::max_value_length));
  }
  return environment;
}

error_handler& initial_error_handler() {
  const std::string name(launch_environment().find("mpi_initial_errhandler").value_or(""));
  MPI_Errhandler chosen = MPI_ERRORS_ARE_FATAL;
  if (::strcasecmp(name.c_str(), "mpi_errors_return") == 0) chosen = MPI_ERRORS_RETURN;
  if (::strcasecmp(name.c_str(), "mpi_errors_abort") == 0) chosen = MPI_ERRORS_ABORT;
  return error_handlers.at(chosen, "errhandler");
}

std::optional<std::vector<process_id>> victims_of(const communicator* comm) {
  if (comm == nullptr) return std::vector{join_job().id()};
  const ref<const group> members = comm->group_of(comm->local());
  if (compare(*members, *join_job().world()) != likeness::unequal) return std::nullopt;
  return members->members();
}

void abort_job(std::optional<std::vector<process_id>> victims, int code, std::string cause) {
  join_job();
  if (is_healing()) victims.reset();
  process->abort(std::move(victims), code, std::move(cause));
}

}  // namespace troupe::api
