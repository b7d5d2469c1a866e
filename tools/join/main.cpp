// troupe-join: what MPI_Init starts in each task of another launcher, such as srun. It talks to that
// launcher, so that no rank loads libpmix or holds the job's secret, and hands its parent over to a node
// supervisor.
//
//   troupe-join pmi|pmix DESCRIPTOR
//
// Its standard input is the task's link to its supervisor. The descriptor is `handover::end_of_job`.
#include <fcntl.h>

#include "os/io/stream.hpp"
#include "os/process/limits.hpp"
#include "os/process/process.hpp"
#include "os/text.hpp"
#include "tools/join/direct_host.hpp"

namespace {

using namespace troupe;

/// The program's own files must close when it closes them.
std::vector<os::descriptor> inherited_files(int except) {
  std::vector<os::descriptor> files;
  for (const int number : os::open_descriptors()) {
    if (number > STDERR_FILENO && number != except && ::fcntl(number, F_GETFD) == 0)
      files.emplace_back(number);
  }
  return files;
}

void complain(const std::exception& failure) {
  std::fprintf(stderr, "troupe: cannot join the launcher's job: %s\n",
               os::printable(os::explain(failure)).c_str());
}

int join_parent(std::string_view interface, int end_of_job) {
  // Some launchers signal every process of a task.
  const os::descriptor ignored = os::capture_signals(os::outside_signals());
  const pid_t task = ::getppid();
  auto inherited = inherited_files(end_of_job);
  const auto launcher = interface == "pmix" ? join::connect_by_pmix() : join::connect_by_pmi();
  join::role own;
  try {
    own = join::wire_up(*launcher, task);
  } catch (const join::job_refused& refusal) {
    // No abort, after which srun drops the output that is on its way.
    if (launcher->rank() == 0) complain(refusal);
    launcher->finalize();
    return 1;
  } catch (const std::exception& failure) {
    complain(failure);
    launcher->abort();
    return 1;
  }
  launcher->finalize();
  inherited.clear();

  join::handover self{own.rank, task, protocol::pass_fd(os::descriptor(::dup(STDIN_FILENO))),
                      protocol::pass_fd(os::descriptor(end_of_job)), own.secret};
  ::dup2(os::open_null().get(), STDIN_FILENO);
  for (const auto& file : {self.link, self.end_of_job}) ::fcntl(file->get(), F_SETFD, FD_CLOEXEC);
  own.listener ? join::start_host(own, std::move(self)) : join::hand_over(own.host_socket, self);
  return 0;
}

}  // namespace

int main(int count, char** values) try {
  const auto end_of_job = count == 3 ? os::to_number(values[2], STDERR_FILENO + 1, INT32_MAX) : std::nullopt;
  if (!end_of_job) throw std::runtime_error("this program is for Troupe's library to start");
  // After a failure libpmix's threads still run, so its exit handlers must not.
  ::_exit(join_parent(values[1], *end_of_job));
} catch (const std::exception& failure) {
  complain(failure);
  ::_exit(1);
}
