#include "tools/join/direct_host.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>

#include <csignal>

#include "actors/supervisor/node/node_supervisor.hpp"
#include "os/io/local_socket.hpp"
#include "os/process/descendants.hpp"
#include "os/process/limits.hpp"
#include "os/system_error.hpp"
#include "protocol/wire/link.hpp"
#include "tools/node/job_link.hpp"

namespace troupe::join {
namespace {

/// Each has passed the last fence, so one that does not come has died.
constexpr std::chrono::seconds handover_limit{30};

std::vector<handover> await_tasks(const os::descriptor& listener, handover first, std::int32_t count) {
  std::vector<handover> tasks{std::move(first)};
  while (std::ssize(tasks) < count) {
    pollfd caller{listener.get(), POLLIN, 0};
    if (::poll(&caller, 1, std::chrono::milliseconds(handover_limit).count()) == 0)
      throw std::runtime_error("a task on this host has ended in MPI_Init");
    auto peer = os::accept_locally(listener.get());
    if (!peer) continue;
    protocol::link link(std::move(peer->socket));
    if (const auto frame = link.wait_for_frame())
      tasks.push_back(protocol::decode<handover>(*frame, link.passed_fds()));
  }
  return tasks;
}

/// The launcher has bound this process to one task's processors, and the supervisors count the host's.
void use_processors_of(const std::vector<handover>& tasks) {
  constexpr std::size_t sets = 16, bytes = sets * sizeof(cpu_set_t);
  std::array<cpu_set_t, sets> all{}, one{};
  for (const handover& task : tasks) {
    if (::sched_getaffinity(task.pid, bytes, one.data()) == 0)
      CPU_OR_S(bytes, all.data(), all.data(), one.data());
  }
  ::sched_setaffinity(0, bytes, all.data());
}

/// Its output, and that of spawned ranks, goes where rank 0's does.
os::process start_job_supervisor(direct_job& job, os::descriptor& link_of_node) {
  supervisor::direct_launch& launch = *job.request.direct;
  std::tie(launch.first_link, link_of_node) = os::socket_pair();
  const os::descriptor output(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  os::process started = os::process::fork(
      {launch.first_link.get(), launch.port.socket.get(), job.journal.get(), output.get()}, [&] {
        ::dup2(output.get(), STDOUT_FILENO);
        ::prctl(PR_SET_NAME, "troupe-root");
        return supervisor::run_job(job.request);
      });
  launch = {};
  return started;
}

/// As troupe-node does, this process holds the link until the ranks are gone, even if their supervisor is
/// killed. So they are not declared dead too soon.
void run_node_supervisor(protocol::node_config config, os::keyed_socket link, std::vector<handover>& tasks,
                         const std::set<pid_t>& spared) {
  std::vector<int> kept{link.get()};
  std::vector<os::process> ranks;
  for (const handover& task : tasks) {
    config.tasks[task.rank] = {task.pid, kept.emplace_back(task.link->get())};
    if (auto found = os::process::find(task.pid)) ranks.push_back(std::move(*found));
  }
  const bool is_leased = config.host != 0;
  const os::process node =
      os::process::fork(kept, [&] { return supervisor::run_node(config, std::move(link), is_leased); });
  for (handover& task : tasks) task.link.reset();
  const os::exit_status status = node.reap();
  if (status.signal != 0) {
    for (const os::process& rank : ranks) rank.signal(SIGKILL);
    for (const os::process& rank : ranks) rank.await_end();
  }
  os::kill_descendants(spared);
  if (status.code != 0 && is_leased) await_hangup(link, config.settings);
}

int run_host(role& own, handover first) {
  // A launcher may signal a task's whole group when the task ends.
  ::setpgid(0, 0);
  os::become_supervisor();
  const host_invitation& invitation = own.invitation;
  auto tasks = await_tasks(std::exchange(own.listener, {}), std::move(first), invitation.tasks);
  use_processors_of(tasks);
  protocol::node_config config{invitation.settings, invitation.host};
  for (const handover& task : tasks) config.secret += task.secret;
  if (!own.job) {
    os::keyed_socket link = connect_to_job(invitation.job_supervisor, config);
    run_node_supervisor(config, std::move(link), tasks, {});
    return 0;
  }
  os::descriptor link;
  const os::process root = start_job_supervisor(*own.job, link);
  run_node_supervisor(config, std::move(link), tasks, {root.pid()});
  return root.reap().number();
}

}  // namespace

void hand_over(const std::string& host_socket, const handover& task) {
  os::descriptor socket = os::connect_locally(host_socket);
  if (!socket) throw std::runtime_error("the task that was to start this host's supervisor has ended");
  protocol::link link(std::move(socket));
  link.queue(protocol::encode(task));
  link.wait_until_flushed();
}

void start_host(role& own, handover first) {
  if (os::checked(::fork(), "cannot create a process") != 0) return;
  try {
    ::_exit(run_host(own, std::move(first)));
  } catch (const std::exception& failure) {
    fmt::print(stderr, "troupe: cannot start this host's supervisor: {}\n", os::explain(failure));
    ::_exit(1);
  }
}

}  // namespace troupe::join
