#include <troupe/actors/system.hpp>

#include <mpi.h>
#include <troupe/actors/detail.hpp>

#include "native/runtime/actor_runtime.hpp"

namespace troupe {
namespace {

int exceptions_at_start = 0;
bool is_abandoned = false;

void abort_abandoned(int status, void* /*unused*/ = nullptr) {
  native::actor_runtime::get().port.abort(status != 0 ? status : EXIT_FAILURE,
                                          "an exception has destroyed its troupe::actor_system");
}

/// The other ranks may be waiting for this one, so it cannot wait for them. The abort is put off so that the
/// program's handler can tell of the exception, and choose the status.
void abandon_runtime() {
  native::actor_runtime::get().abandon();
  is_abandoned = true;
  ::on_exit(abort_abandoned, nullptr);
}

void close_runtime() try {
  if (is_abandoned) abort_abandoned(EXIT_FAILURE);
  native::actor_runtime::get().close();
} catch (const std::exception& problem) {
  std::fprintf(stderr, "troupe: cannot end the actor system: %s\n", problem.what());
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

/// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
void close_at_finalize() {
  const auto close = [](MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*state*/) -> int {
    close_runtime();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close, &key, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

}  // namespace

actor_system::actor_system() : actor_system(*std::make_unique<caf::actor_system_config>()) {}

actor_system::actor_system(caf::actor_system_config& config) {
  const bool is_actor_process = std::getenv(native::actor_process_variable) != nullptr;
  ::unsetenv(native::actor_process_variable);
  int is_running = 0, provided = 0;
  PMPI_Initialized(&is_running);
  has_started_mpi_ = is_running == 0;
  if (has_started_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  PMPI_Comm_size(MPI_COMM_WORLD, &size_);

  native::actor_runtime& runtime = native::actor_runtime::open(config, is_actor_process);
  if (is_actor_process) runtime.run_as_actor_process();
  local_ = &runtime.system;
  close_at_finalize();
  // A barrier, so that no actor process can start and end before every rank listens for process ends.
  runtime.agree();
  exceptions_at_start = std::uncaught_exceptions();
}

actor_system::~actor_system() {
  if (std::uncaught_exceptions() > exceptions_at_start && !native::actor_runtime::get().is_closing()) {
    abandon_runtime();
    return;
  }
  close_runtime();
  int is_finalized = 0;
  PMPI_Finalized(&is_finalized);
  if (has_started_mpi_ && is_finalized == 0) MPI_Finalize();
}

void detail::check(caf::error problem) {
  if (problem) throw failure(std::move(problem));
}

std::string detail::pack(const std::function<void(caf::serializer&)>& write) {
  native::writer out(native::actor_runtime::get().router.context());
  write(out);
  return std::move(out.bytes);
}

}  // namespace troupe
