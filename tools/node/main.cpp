// troupe-node: what ssh or srun starts on each host of a job. It calls mpiexec back, and then keeps the
// node supervisor as its child, so that whichever of the two is killed, the other leaves nothing behind.
#include <fmt/core.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdlib>

#include "actors/supervisor/node/node_supervisor.hpp"
#include "failover/job_directory.hpp"
#include "os/host.hpp"
#include "os/io/network.hpp"
#include "os/io/stream.hpp"
#include "os/process/descendants.hpp"
#include "os/process/limits.hpp"
#include "os/process/process.hpp"
#include "os/text.hpp"
#include "protocol/auth/auth_connector.hpp"
#include "protocol/messages/node_bootstrap.hpp"
#include "protocol/wire/codec.hpp"
#include "tools/node/candidate_starter.hpp"

namespace {

using namespace troupe;

constexpr std::chrono::seconds connect_limit{8};

protocol::node_bootstrap read_node_bootstrap() {
  const std::string input = ::isatty(STDIN_FILENO) != 0 ? "" : os::read_all(STDIN_FILENO);
  const auto newline = input.find('\n');
  if (newline == std::string::npos) throw std::runtime_error("this program is for mpiexec to start");
  if (const auto version = input.substr(0, newline); version != TROUPE_VERSION) {
    throw std::runtime_error(fmt::format("this host has Troupe {}, but mpiexec is of version {}",
                                         TROUPE_VERSION, os::printable(version.substr(0, 20))));
  }
  return protocol::decode<protocol::node_bootstrap>(std::string_view(input).substr(newline + 1));
}

protocol::host_index own_index(const protocol::node_bootstrap& node_bootstrap) {
  const auto name = os::variable("SLURMD_NODENAME");
  for (const auto& [invited, index] : node_bootstrap.hosts) {
    if (node_bootstrap.hosts.size() == 1 || invited == name) return index;
  }
  throw std::runtime_error(fmt::format("Slurm's node '{}' is not one of the job's hosts", name.value_or("")));
}

auth::auth_connector::outcome connect_to_mpiexec(const protocol::node_bootstrap& node_bootstrap,
                                                 protocol::host_index host) {
  os::event_loop loop;
  std::optional<auth::auth_connector::outcome> result;
  const auth::auth_connector attempt(
      loop, node_bootstrap.launcher, {host, auth::the_job}, node_bootstrap.secret,
      [&](auth::auth_connector::outcome outcome) { result = std::move(outcome); });
  os::timer limit(loop, [&] {
    result = {.failures = "no answer from " + os::join(node_bootstrap.launcher.addresses, ", ")};
  });
  limit.start(connect_limit);
  while (!result) {
    loop.poll(os::instant::max());
    loop.fire_timers();
  }
  if (!result->socket) {
    throw std::runtime_error(
        fmt::format("cannot reach mpiexec on port {}: {}", node_bootstrap.launcher.port, result->failures));
  }
  // While the job is suspended there are no heartbeats.
  os::probe_when_idle(result->socket);
  return std::move(*result);
}

/// If the link were closed, mpiexec's next word would reset it, and lose a `shutdown_ack` that is still on
/// its way.
void await_hangup(const os::descriptor& link, os::duration limit) {
  ::shutdown(link.get(), SHUT_WR);
  os::event_loop loop;
  bool is_open = true;
  const os::watch reading(loop, link.get(), os::interest::reading,
                          [&] { is_open = os::read_some(link.get()).has_value(); });
  const os::instant end = os::instant::clock::now() + limit;
  while (is_open && os::instant::clock::now() < end) loop.poll(end);
}

int run_node_and_clean_up() {
  protocol::node_bootstrap node_bootstrap = read_node_bootstrap();
  os::adopt_settings(node_bootstrap.inherited);
  os::become_supervisor();
  protocol::node_config config{node_bootstrap.settings, own_index(node_bootstrap), node_bootstrap.secret};
  config.epoch = node_bootstrap.epoch;
  if (config.settings.is_detached())
    std::ignore = failover::job_directory(config.settings.directory).read_job();
  auth::auth_connector::outcome answer = connect_to_mpiexec(node_bootstrap, config.host);
  config.launcher = {node_bootstrap.launcher.port, {answer.address}};
  os::descriptor link = std::move(answer.socket);
  for (auto& entry : node_bootstrap.environment) ::putenv(entry.data());
  // Slurm sends these to every process of a job, and they are meant for the ranks.
  const os::descriptor ignored = os::capture_signals({SIGUSR1, SIGUSR2});
  if (config.settings.is_detached())
    config.candidate_starter = detach_host(config.settings.directory, link).release();
  const os::process node = os::process::fork({link.get(), config.candidate_starter}, [&] {
    return supervisor::run_node(config, std::move(link), true);
  });
  // Holding the link until the last rank is gone keeps mpiexec from declaring them dead too soon.
  const os::exit_status status = node.reap();
  os::kill_descendants();
  // After that long, mpiexec has either heard why the host ended, or found it silent.
  if (status.code != 0) await_hangup(link, config.settings.failure_timeout() / 6);
  return status.number();
}

}  // namespace

int main() try { return run_node_and_clean_up(); } catch (const std::exception& failure) {
  std::fprintf(stderr, "troupe-node: %s\n", os::explain(failure));
  return 1;
}
