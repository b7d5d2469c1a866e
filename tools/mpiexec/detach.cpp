#include "tools/mpiexec/detach.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "actors/spawner/launch/remote_environment.hpp"
#include "os/io/stream.hpp"
#include "os/system_error.hpp"
#include "protocol/auth/secret.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::mpiexec {
namespace {

os::descriptor open_for_reading(const std::filesystem::path& path) {
  return os::descriptor(
      os::checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "cannot read " + path.string()));
}

bool has_unread_pipe() {
  struct stat status {};
  int unread = 0;
  return ::fstat(STDIN_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) &&
         ::ioctl(STDIN_FILENO, FIONREAD, &unread) == 0 && unread > 0;
}

int report_early_end(const failover::job_directory& directory) {
  const auto status = directory.status();
  os::write_all(STDERR_FILENO,
                os::read_all(open_for_reading(directory.path_of(failover::job_file::errors)).get()));
  if (!status) fmt::print(stderr, "mpiexec: the job supervisor has ended before the job had started\n");
  return status.value_or(1);
}

}  // namespace

int run_detached(supervisor::job_request job) {
  if (has_unread_pipe())
    throw std::invalid_argument("a detached job cannot read a pipe: give its input as a file, with <");
  job.agents.secret = auth::make_secret();
  job.detached = std::make_shared<supervisor::detachment>(job.settings.directory);
  const failover::job_directory& directory = job.detached->directory;
  const auto environment = spawner::environment_for_ssh();
  directory.prepare(protocol::encode(std::tie(job, environment)).bytes, STDIN_FILENO);

  os::pipe started = os::open_pipe();
  const pid_t supervisor = os::checked(::fork(), "cannot create a process");
  if (supervisor == 0) {
    started.reader = {};
    job.detached->on_started = std::move(started.writer);
    job.detached->log.start();
    job.agents.epoch = job.detached->log.epoch();
    ::dup2(open_for_reading(directory.input()).get(), STDIN_FILENO);
    std::exit(supervisor::run_job(job));
  }
  started.writer = {};
  // Until then the supervisor gets the terminal's signals too, and ends the job.
  for (const int number : {SIGINT, SIGQUIT}) ::signal(number, SIG_IGN);
  if (char news = 0; ::read(started.reader.get(), &news, 1) != 1) {
    ::waitpid(supervisor, nullptr, 0);
    return report_early_end(directory);
  }
  if (has_unread_pipe()) fmt::print(stderr, "mpiexec: a detached job does not get the input of a pipe\n");
  return 0;
}

}  // namespace troupe::mpiexec
