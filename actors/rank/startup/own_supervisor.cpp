#include "actors/rank/startup/own_supervisor.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <filesystem>

#include "os/host.hpp"
#include "os/io/local_socket.hpp"
#include "os/io/stream.hpp"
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
  std::optional<os::process> adopter;
  os::descriptor end_of_job;  ///< of a direct launch

  ~supervisor_handle() {
    if (rank == nullptr || ::getpid() != rank_pid || rank->page().phase != shm::mpi_phase::finalized) return;
    std::fflush(nullptr);
    rank->tell(protocol::leaving{});
    if (adopter) adopter->reap();
    if (end_of_job) os::read_all(end_of_job.get());
  }
} own_supervisor;

std::string helper_program(const char* name) {
  Dl_info library{};
  ::dladdr(&own_supervisor, &library);
  std::filesystem::path folder = std::filesystem::canonical(library.dli_fname).parent_path();
  // Those of the other ABIs are in lib/troupe.
  if (folder.filename() != "lib") folder = folder.parent_path();
  return folder.parent_path() / "libexec" / name;
}

os::descriptor duplicate(int file) {
  return os::descriptor(os::checked(::fcntl(file, F_DUPFD_CLOEXEC, 0), "cannot copy a descriptor"));
}

/// Hydra tells the survivors of a death by SIGUSR1, which MPICH catches.
void survive_hydras_notice() {
  struct sigaction action {};
  ::sigaction(SIGUSR1, nullptr, &action);
  if (!os::variable("MPI_LOCALNRANKS") || action.sa_handler != SIG_DFL) return;
  action.sa_handler = [](int /*number*/) {};
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGUSR1, &action, nullptr);
}

}  // namespace

os::descriptor start_adopter(rank_actor& rank, const shm::segment& memory) {
  auto [own_end, far_end] = os::socket_pair();
  protocol::link link(duplicate(own_end.get()));
  link.queue(
      protocol::encode(protocol::singleton_request{job_of(rank.id()), protocol::pass_fd(memory.share())}));
  link.wait_until_flushed();
  const std::string program = helper_program("troupe-adopter");
  const os::process& started = own_supervisor.adopter.emplace(
      os::process::start({.file = program,
                          .arguments = {program},
                          .environment = os::environment(),
                          .streams = {far_end.get(), STDOUT_FILENO, STDERR_FILENO}}));
  // Under the Yama security module, this lets the job's other processes copy from this one.
  ::prctl(PR_SET_PTRACER, started.pid());
  return std::move(own_end);
}

os::descriptor join_launcher(launcher_interface interface) {
  if (interface == launcher_interface::pmi) survive_hydras_notice();
  auto [own_end, far_end] = os::socket_pair();
  os::pipe end_of_job = os::open_pipe();
  const std::string program = helper_program("troupe-join");
  os::process::start({.file = program,
                      .arguments = {program, interface == launcher_interface::pmix ? "pmix" : "pmi",
                                    std::to_string(end_of_job.writer.get())},
                      .environment = os::environment(),
                      .streams = {far_end.get(), STDOUT_FILENO, STDERR_FILENO},
                      .inherited = {end_of_job.writer.get()}})
      .reap();
  own_supervisor.end_of_job = std::move(end_of_job.reader);
  return std::move(own_end);
}

void await_job_at_exit(rank_actor& rank) {
  own_supervisor.rank = &rank;
  own_supervisor.rank_pid = ::getpid();
}

}  // namespace troupe
