// troupe-adopter: the job supervisor of a program that was started without mpiexec, and is its parent
// process.
#include <fcntl.h>
#include <sys/prctl.h>

#include <cstdio>

#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/process/limits.hpp"
#include "os/system_error.hpp"
#include "protocol/messages/attachment.hpp"
#include "protocol/wire/link.hpp"
#include "tools/mpiexec/command_line.hpp"

namespace {

using namespace troupe;

/// A copy that the node supervisor will still have after it is forked.
int inheritable(int file) { return os::checked(::dup(file), "cannot copy a descriptor"); }

int supervise_parent() {
  // That signal would come when the calling thread ends. The node supervisor watches the whole process.
  ::prctl(PR_SET_PDEATHSIG, 0);
  // The program's own files must close when it closes them.
  for (const int file : os::open_descriptors()) {
    if (file > STDERR_FILENO) ::close(file);
  }
  supervisor::job_request job =
      mpiexec::parse({"-n", "1", "--bind-to", "none", "-H", "localhost", "adopted"}).job;
  job.first_world.programs[0].hosts = {{os::host_name()}};
  job.settings.launcher_signals_ranks = false;  // They reach the program, which stands where mpiexec would.
  job.settings.terminal_output = ::isatty(STDOUT_FILENO) != 0;
  {
    protocol::link link{os::descriptor(inheritable(STDIN_FILENO))};
    const auto frame = ::isatty(STDIN_FILENO) != 0 ? std::nullopt : link.wait_for_frame();
    if (!frame) throw std::runtime_error("this program is for Troupe's library to start");
    const auto singleton_request = protocol::decode<protocol::singleton_request>(*frame, link.passed_fds());
    job.settings.job = singleton_request.job;
    job.adopted = {::getppid(), inheritable(STDIN_FILENO)};
    for (const auto& file : singleton_request.segment)
      job.adopted->segment.push_back(inheritable(file->get()));
    ::dup2(os::open_null().get(), STDIN_FILENO);
  }
  return supervisor::run_job(job);
}

}  // namespace

int main() try { return supervise_parent(); } catch (const std::exception& failure) {
  std::fprintf(stderr, "troupe-adopter: %s\n", os::explain(failure));
  return 1;
}
