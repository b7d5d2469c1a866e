// This process's part in MPI: its rank, which starts on first use, and the users that keep it active.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actors/rank/progress/rank_lock.hpp"
#include "model/identity.hpp"

namespace troupe {
class communicator;
class info;
class rank_actor;
}  // namespace troupe

namespace troupe::api {

struct error_handler;

/// Never destroyed: `exit` would wait for ever for the threads that sleep in it.
union lock_storage {
  lock_storage() : lock() {}
  ~lock_storage() {}  // NOLINT(modernize-use-equals-default): a union's default one is deleted.
  rank_lock lock;
};
extern lock_storage the_lock_storage;

/// MPI_THREAD_MULTIPLE is this one lock for the whole rank, which costs other programs one branch. A thread
/// gives it up to others while it waits, and while it runs a callback (see core/call_out.hpp).
inline constexpr rank_lock& the_lock = the_lock_storage.lock;
/// Null until MPI is first started.
extern rank_actor* running_rank;

/// Fails if MPI has not been started.
[[noreturn, gnu::cold]] void fail_unstarted();
inline rank_actor& this_rank() {
  if (running_rank == nullptr) fail_unstarted();
  return *running_rank;
}

/// Joins the job without becoming active, for the calls that may come before MPI_Init.
rank_actor& join_job();

/// The rank, for a call that needs a supervisor. A process that has none starts one.
rank_actor& supervised_rank();

/// MPI_Init and each session are users. A process that ends while it has one has failed (fault rule 2).
rank_actor& add_user(int thread_level);
void remove_user();
/// The last thing that MPI_Init and a new session do, since the caller may not hold the lock.
void start_threads();

enum class world_state : std::uint8_t { uninitialized, running, finalized };
extern std::atomic<world_state> the_world;
/// Fails unless the process is between MPI_Init and MPI_Finalize.
void require_world();

// For troupe_heal: see rank_process.
bool is_of_first_world();
protocol::body_may_run enter_body(protocol::heals rules);

/// Each function of ULFM calls this. A survivor that has made no such call does not wait in MPI_Finalize
/// (fault rule 17): Python finalizes on its way out from an uncaught exception, while its peers may be
/// waiting for it, and only its exit status tells that from success.
void note_ulfm();

/// How this process was launched: the contents of MPI_INFO_ENV.
info launch_environment();
error_handler& initial_error_handler();

/// The processes that an abort on `comm`, which may be null, ends (fault rule 16). Nothing means the caller's
/// world.
std::optional<std::vector<process_id>> victims_of(const communicator* comm);
[[noreturn]] void abort_job(std::optional<std::vector<process_id>> victims, int code, std::string cause);

}  // namespace troupe::api
