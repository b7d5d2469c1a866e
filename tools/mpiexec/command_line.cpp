#include "tools/mpiexec/command_line.hpp"

#include <filesystem>
#include <stdexcept>

#include "images/threads/thread_registration.hpp"
#include "os/host.hpp"
#include "tools/mpiexec/options/environment_options.hpp"
#include "tools/mpiexec/options/host_options.hpp"
#include "tools/mpiexec/options/launcher_options.hpp"
#include "tools/mpiexec/options/option_reader.hpp"
#include "tools/mpiexec/options/output_options.hpp"
#include "tools/mpiexec/options/placement_options.hpp"

namespace troupe::mpiexec {
namespace {

constexpr std::int64_t tolerant_failure_timeout_ms = 3000;

void complete_programs(draft& to) {
  auto& world = to.job.first_world;
  world.origin = std::filesystem::current_path();
  for (auto& each : world.programs) {
    protocol::program& program = each.program;
    if (program.arguments.empty()) throw std::invalid_argument("no program to run (--help shows how)");
    if (program.directory.empty()) program.directory = to.common_directory;
    program.directory = program.directory.empty()
                            ? world.origin
                            : (std::filesystem::path(world.origin) / program.directory).string();
    if (program.search_path.empty()) program.search_path = to.common_path;
  }
}

void complete_slurm(draft& to) {
  if (to.job.agents.kind != spawner::launcher::slurm || !os::variable("SLURM_JOB_ID")) return;
  to.job.settings.launcher_signals_ranks = true;
  const auto hosts = spawner::slurm_allocation();
  if (hosts.size() > 1 || !os::variable("SLURMD_NODENAME")) to.job.agents.gres = spawner::slurm_gres();
}

void complete_detachment(draft& to) {
  if (!to.job.settings.is_detached()) return;
  if (to.journal)
    throw std::invalid_argument("the journal of a detached job is in its directory: leave out --journal");
  if (to.job.agents.kind == spawner::launcher::slurm)
    throw std::invalid_argument(
        "--detach needs ssh, since Slurm ends a step with its srun: use sbatch, or give --launcher ssh");
  // Each host has its own session with the supervisor.
  to.job.settings.fan_out = protocol::max_hosts;
}

void complete_healing(draft& to) {
  if (to.checkpoint_directory) {
    to.global_environment.push_back("TROUPE_CHECKPOINT_DIR=" +
                                    std::filesystem::absolute(*to.checkpoint_directory).string());
  }
  if (!to.job.settings.heal) {
    if (to.job.heal.interval) throw std::invalid_argument("--checkpoint-every needs --heal");
    return;
  }
  if (!images::is_supported_here) throw std::invalid_argument("--heal needs an x86-64 processor");
  if (to.job.settings.on_death != protocol::fault_policy::automatic)
    throw std::invalid_argument("--heal and --with-ft both say what follows a death: give only one");
  to.chosen.try_emplace(setting::failure_timeout, tolerant_failure_timeout_ms);
  to.job.heal.takes_checkpoints = true;
  to.job.heal.copies = to.value_of(setting::checkpoint_copies);
  to.job.heal.crash_limit = to.value_of(setting::crash_limit);
}

void complete_settings(draft& to) {
  auto& settings = to.job.settings;
  if (settings.on_death == protocol::fault_policy::go_on) {
    to.chosen.try_emplace(setting::failure_timeout, tolerant_failure_timeout_ms);
  }
  if (settings.on_death == protocol::fault_policy::automatic && !to.chosen.contains(setting::failure_timeout))
    settings.healing_timeout_ms = tolerant_failure_timeout_ms;
  settings.failure_timeout_ms = to.value_of(setting::failure_timeout);
  settings.fan_out = static_cast<std::uint32_t>(to.value_of(setting::fan_out));
  settings.routes.between_hosts = static_cast<protocol::transport_choice>(to.value_of(setting::transport));
  settings.network.encryption = static_cast<protocol::encryption_policy>(to.value_of(setting::encrypt));
  if (settings.network.encryption != protocol::encryption_policy::all) return;
  if (std::exchange(settings.routes.between_hosts, protocol::transport_choice::tcp) ==
      protocol::transport_choice::ucx)
    throw std::invalid_argument("--encrypt all needs the transport tcp, since UCX cannot encrypt");
}

}  // namespace

invocation parse(const std::vector<std::string>& arguments) {
  draft to;
  read_settings(to);
  read_variables(to);
  read_arguments(to, arguments);
  if (to.wanted == action::help || to.wanted == action::version) return to;

  complete_healing(to);
  complete_programs(to);
  complete_environment(to);
  complete_placement(to);
  complete_hosts(to);
  complete_output(to);
  complete_settings(to);
  to.policy().most_cores_each = spawner::slurm_cpus_per_task().value_or(INT32_MAX);
  complete_launcher(to);
  complete_slurm(to);
  complete_detachment(to);
  return to;
}

invocation parse_for_running_ranks(const std::vector<std::string>& arguments) {
  draft to;
  read_settings(to);
  read_arguments(to, arguments);
  to.current().directory = to.job.first_world.origin = std::filesystem::current_path();
  to.policy().binding.manner = spawner::binding_policy::kind::none;
  complete_settings(to);
  to.job.agents.inherited = os::own_settings();
  if (os::variable("SLURM_JOB_ID")) to.job.agents.kind = spawner::launcher::slurm;
  return to;
}

}  // namespace troupe::mpiexec
