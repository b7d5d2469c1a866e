// The actor system of one process, which connects it to the actors of the whole job.
#pragma once

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>

#include <functional>

#pragma GCC visibility push(default)
namespace troupe {

/// Every rank makes one, once. Actors run on threads of their own from then on, whatever the rank does.
///
/// A process that was started to hold an actor runs `main` too, as far as this constructor, and never returns
/// from it. So make it before anything that only a rank should do.
class actor_system {
public:
  /// Calls MPI_Init_thread, unless MPI is running. Returns once every rank has called it or died.
  actor_system();
  /// `config` has the program's message types. They and its hooks move into the system's own config. It keeps
  /// its options and remaining arguments.
  explicit actor_system(caf::actor_system_config& config);
  actor_system(const actor_system&) = delete;
  actor_system& operator=(const actor_system&) = delete;
  /// Serves the others until each rank has called this or died, and then stops the supervisors and the other
  /// actors. Calls MPI_Finalize if the constructor started MPI. An earlier MPI_Finalize does all this
  /// instead. If an exception destroys it, the job is aborted when this process exits or calls MPI_Finalize.
  ~actor_system();

  /// In MPI_COMM_WORLD.
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// Runs `body` on the lowest rank that lives. If that rank dies, the next runs it from the start.
  /// All ranks call this, and return when one has finished the body. If the body throws, so does this: on the
  /// other ranks, a `failure`.
  void lead(const std::function<void()>& body) const;

  /// CAF's own system, as for `caf::scoped_actor self{actors}` and `actors->spawn(...)`.
  operator caf::actor_system&() const { return *local_; }
  caf::actor_system* operator->() const { return local_; }

private:
  caf::actor_system* local_ = nullptr;
  int rank_ = 0, size_ = 0;
  bool has_started_mpi_ = false;
};

}  // namespace troupe
#pragma GCC visibility pop
