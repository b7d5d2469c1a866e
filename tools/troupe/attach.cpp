// troupe attach and troupe stop. Both outlast the loss of a detached job's supervisor.
#include <fcntl.h>
#include <poll.h>

#include <csignal>
#include <future>
#include <thread>

#include "failover/job_directory.hpp"
#include "os/io/stream.hpp"
#include "os/process/process.hpp"
#include "os/system_error.hpp"
#include "os/text.hpp"
#include "tools/troupe/commands.hpp"
#include "tools/troupe/control_client.hpp"
#include "tools/troupe/output.hpp"

namespace troupe::tool {
namespace {

constexpr std::chrono::milliseconds time_between_reads{50};

class followed_file {
public:
  followed_file(std::filesystem::path path, int target) : path_(std::move(path)), target_(target) {}

  void copy_news() {
    // NFS looks for another host's writes when a file is opened.
    const os::descriptor file(
        os::checked(::open(path_.c_str(), O_RDONLY | O_CLOEXEC), "cannot read " + path_.string()));
    ::lseek(file.get(), offset_, SEEK_SET);
    while (const auto text = os::read_some(file.get())) {
      if (const int cause = os::write_all(target_, *text)) os::throw_error(cause, "cannot write the output");
      offset_ += std::ssize(*text);
    }
  }

private:
  std::filesystem::path path_;
  int target_;
  off_t offset_ = 0;
};

/// False if the job has ended.
bool pass_signal(const job_address& job, int number) try {
  control_client client(job);
  client.send(inspection::requests::pass_signal{number});
  client.receive<inspection::outcome>();
  return true;
} catch (const job_gone&) {
  return false;
}

/// Throws if the job cannot be reached for longer than an election takes.
void await_end(const job_address& job) {
  for (const failover::job_directory directory(job.directory);
       job.directory.empty() || !directory.status();) {
    try {
      control_client client(job);
      // The supervisor closes the connection when it ends, but not if its host is lost.
      pollfd closed{client.socket(), POLLRDHUP};
      ::poll(&closed, 1, 1000);
    } catch (const job_gone&) {
      if (job.directory.empty()) return;
    }
  }
}

}  // namespace

void run_attach(const invocation& given) {
  if (!is_job_directory(given.operand))
    throw std::invalid_argument(
        fmt::format("'{}' is not the directory of a job that mpiexec --detach has started", given.operand));
  const job_address job{.directory = given.operand};
  const failover::job_directory directory(job.directory);
  const os::descriptor signals = os::capture_signals({SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2});
  std::array<followed_file, 2> files{{{directory.path_of(failover::job_file::output), STDOUT_FILENO},
                                      {directory.path_of(failover::job_file::errors), STDERR_FILENO}}};
  std::packaged_task<void()> watch([job] { await_end(job); });
  std::future<void> end = watch.get_future();
  std::thread(std::move(watch)).detach();
  for (;;) {
    const auto status = directory.status();
    for (followed_file& file : files) file.copy_news();
    if (status) std::_Exit(*status);
    if (end.valid() && end.wait_for(std::chrono::seconds(0)) == std::future_status::ready) end.get();
    pollfd signalled{signals.get(), POLLIN};
    ::poll(&signalled, 1, time_between_reads.count());
    if (const auto number = os::next_signal(signals.get())) pass_signal(job, *number);
  }
}

void run_stop(const invocation& given) {
  const job_address job = choose_job(given.operand);
  const failover::job_directory directory(job.directory);
  // A supervisor may be lost before it has answered.
  while (!pass_signal(job, SIGTERM) && !job.directory.empty() && !directory.status()) continue;
  await_end(job);
  if (given.json) return print_json({{"stopped", true}});
  fmt::print("{} has ended\n", os::printable(job.name()));
}

}  // namespace troupe::tool
