#include "actors/rank/startup/singleton_init.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/prctl.h>

#include <cstdio>
#include <filesystem>

#include "os/host.hpp"
#include "os/io/local_socket.hpp"
#include "os/process/process.hpp"
#include "os/system_error.hpp"
#include "protocol/messages/attachment.hpp"
#include "protocol/wire/link.hpp"

namespace troupe {
namespace {

/// Made when the library is loaded, and so destroyed after the program's own exit handlers have run.
struct supervisor_handle {
  rank_actor* rank = nullptr;
  pid_t rank_pid = 0;
  std::optional<os::process> process;

  ~supervisor_handle() {
    if (!process || ::getpid() != rank_pid || rank->page().phase != shm::mpi_phase::finalized) return;
    std::fflush(nullptr);
    rank->tell(protocol::leaving{});
    process->reap();
  }
} own_supervisor;

std::string adopter_program() {
  Dl_info library{};
  ::dladdr(&own_supervisor, &library);
  std::filesystem::path folder = std::filesystem::canonical(library.dli_fname).parent_path();
  // Those of the other ABIs are in lib/troupe.
  if (folder.filename() != "lib") folder = folder.parent_path();
  return folder.parent_path() / "libexec/troupe-adopter";
}

os::descriptor duplicate(int file) {
  return os::descriptor(os::checked(::fcntl(file, F_DUPFD_CLOEXEC, 0), "cannot copy a descriptor"));
}

}  // namespace

os::descriptor start_supervisor(rank_actor& rank, const shm::segment& memory) {
  auto [own_end, far_end] = os::socket_pair();
  protocol::link link(duplicate(own_end.get()));
  link.queue(
      protocol::encode(protocol::singleton_request{job_of(rank.id()), protocol::pass_fd(memory.share())}));
  link.wait_until_flushed();
  const std::string program = adopter_program();
  const os::process& started = own_supervisor.process.emplace(
      os::process::start({.file = program,
                          .arguments = {program},
                          .environment = os::environment(),
                          .streams = {far_end.get(), STDOUT_FILENO, STDERR_FILENO}}));
  own_supervisor.rank = &rank;
  own_supervisor.rank_pid = ::getpid();
  // Under the Yama security module, this lets the job's other processes copy from this one.
  ::prctl(PR_SET_PTRACER, started.pid());
  return std::move(own_end);
}

}  // namespace troupe
