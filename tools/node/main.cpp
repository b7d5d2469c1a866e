// troupe-node: what ssh or srun starts on each host of a job. It calls mpiexec back, and then keeps the
// node supervisor as its child, so that whichever of the two is killed, the other leaves nothing behind.
#include <fmt/core.h>

#include <csignal>
#include <cstdlib>

#include "actors/spawner/launch/bootstrap_file.hpp"
#include "actors/spawner/launch/signal_step.hpp"
#include "actors/supervisor/node/node_supervisor.hpp"
#include "failover/job_directory.hpp"
#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/process/descendants.hpp"
#include "os/process/limits.hpp"
#include "os/process/process.hpp"
#include "os/text.hpp"
#include "protocol/auth/secret.hpp"
#include "protocol/messages/node_bootstrap.hpp"
#include "protocol/wire/codec.hpp"
#include "tools/node/candidate_starter.hpp"
#include "tools/node/job_link.hpp"

namespace {

using namespace troupe;

protocol::node_input read_input(const char* file) {
  const std::string input = file != nullptr               ? spawner::bootstrap_file::take(file)
                            : ::isatty(STDIN_FILENO) != 0 ? ""
                                                          : os::read_all(STDIN_FILENO);
  const auto newline = input.find('\n');
  if (newline == std::string::npos) throw std::runtime_error("this program is for mpiexec to start");
  if (const auto version = input.substr(0, newline); version != TROUPE_VERSION) {
    throw std::runtime_error(fmt::format("this host has Troupe {}, but mpiexec is of version {}",
                                         TROUPE_VERSION, os::printable(version.substr(0, 20))));
  }
  return protocol::decode<protocol::node_input>(std::string_view(input).substr(newline + 1));
}

protocol::host_index own_index(const protocol::invited_hosts& hosts) {
  const auto name = os::variable("SLURMD_NODENAME");
  for (const auto& [invited, index] : hosts) {
    if (hosts.size() == 1 || invited == name) return index;
  }
  throw std::runtime_error(fmt::format("Slurm's node '{}' is not one of the job's hosts", name.value_or("")));
}

protocol::node_bootstrap read_node_bootstrap(const char* file) {
  protocol::node_input input = read_input(file);
  if (auto* plain = std::get_if<protocol::node_bootstrap>(&input)) return std::move(*plain);
  const auto& given = std::get<protocol::encrypted_bootstrap>(input);
  const std::string secret = fetch_secret(given, own_index(given.hosts));
  return protocol::decode<protocol::node_bootstrap>(auth::decrypt_with_secret(given.bootstrap, secret));
}

int run_node_and_clean_up(const char* bootstrap_file) {
  protocol::node_bootstrap node_bootstrap = read_node_bootstrap(bootstrap_file);
  os::adopt_settings(node_bootstrap.inherited);
  os::become_supervisor();
  protocol::node_config config{node_bootstrap.settings, own_index(node_bootstrap.hosts),
                               node_bootstrap.secret};
  config.epoch = node_bootstrap.epoch;
  if (config.settings.is_detached())
    std::ignore = failover::job_directory(config.settings.directory).read_job();
  os::keyed_socket link = connect_to_job(node_bootstrap.launcher, config);
  for (auto& entry : node_bootstrap.environment) ::putenv(entry.data());
  // What a batch system sends to every process of a job is meant for the ranks.
  const os::descriptor ignored = os::capture_signals(
      config.settings.launcher_signals_ranks ? os::outside_signals() : std::vector{SIGUSR1, SIGUSR2});
  if (config.settings.is_detached())
    config.candidate_starter = detach_host(config.settings.directory, link.file).release();
  const os::process node = os::process::fork({link.get(), config.candidate_starter}, [&] {
    return supervisor::run_node(config, std::move(link), true);
  });
  // Holding the link until the last rank is gone keeps mpiexec from declaring them dead too soon.
  const os::exit_status status = node.reap();
  os::kill_descendants();
  if (status.code != 0) await_hangup(link, config.settings);
  return status.number();
}

}  // namespace

int main(int count, char** values) try {
  const bool reports_signals = count == 2 && std::string_view(values[1]) == spawner::signal_step::flag;
  return reports_signals ? spawner::signal_step::report_signals()
                         : run_node_and_clean_up(count > 1 ? values[1] : nullptr);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "troupe-node: %s\n", os::explain(failure));
  return 1;
}
