// troupe-root: a host's candidate for supervisor of the detached job in the directory that is its argument.
// It reads a `failover::candidacy`, and writes its verdict. If it has won, it then runs the job.
#include <fcntl.h>

#include <filesystem>

#include "actors/supervisor/job/job_supervisor.hpp"
#include "os/io/stream.hpp"
#include "os/process/process.hpp"
#include "os/system_error.hpp"
#include "protocol/wire/codec.hpp"

namespace {

using namespace troupe;

/// As mpiexec had them, for the hosts that are added later.
void adopt_surroundings(const supervisor::job_request& job, std::vector<std::string>& environment) {
  for (std::string& entry : environment) ::putenv(entry.data());
  std::ignore = ::chdir(job.first_world.origin.c_str());
}

int stand_for_supervisor(const std::string& directory) {
  const auto own = protocol::decode<failover::candidacy>(os::read_all(STDIN_FILENO));
  const auto detached = std::make_shared<supervisor::detachment>(directory);
  const failover::verdict verdict = detached->log.take_over(own);
  os::write_all(STDOUT_FILENO, protocol::encode(verdict).bytes);
  // The last supervisor may have been lost just after it wrote the status.
  if (detached->directory.status()) detached->directory.remove_state();
  if (verdict.what != failover::verdict::kind::leads) return 0;
  os::leave_session();

  supervisor::job_request job;
  std::vector<std::string> environment;
  protocol::decode_into(detached->directory.read_job(), std::tie(job, environment));
  adopt_surroundings(job, environment);
  job.agents.epoch = verdict.epoch;
  detached->takeover = own;
  job.detached = detached;
  if (job.settings.heal && !job.settings.heal->directory.empty())
    job.checkpoints = std::make_shared<supervisor::checkpoint_directory>(job.settings.heal->directory,
                                                                         job.commands(), job.settings.job);
  const os::descriptor input(
      os::checked(::open(detached->directory.input().c_str(), O_RDONLY), "cannot read the input"));
  ::dup2(input.get(), STDIN_FILENO);
  return supervisor::run_job(job);
}

}  // namespace

int main(int count, char** values) try {
  if (count != 2 || ::isatty(STDIN_FILENO) != 0)
    throw std::runtime_error("only the hosts of a detached job start this program");
  return stand_for_supervisor(values[1]);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "troupe-root: %s\n", failure.what());
  return 1;
}
