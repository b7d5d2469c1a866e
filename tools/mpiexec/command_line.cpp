#include "tools/mpiexec/command_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "actors/supervisor/job/host_discovery.hpp"
#include "images/threads/thread_registration.hpp"
#include "os/host.hpp"
#include "os/text.hpp"
#include "tools/mpiexec/options.hpp"

namespace troupe::mpiexec {
namespace {

constexpr std::int64_t tolerant_failure_timeout_ms = 3000;

std::string_view without_dashes(std::string_view name) { return name.substr(name.starts_with("--") ? 2 : 1); }

const option& option_called(std::string_view name) {
  for (const option& candidate : options()) {
    if (std::ranges::count(os::split(candidate.names), without_dashes(name), without_dashes) > 0)
      return candidate;
  }
  throw std::invalid_argument(fmt::format("unknown option {} (--help lists them)", name));
}

void apply(draft& to, std::string_view name, values given) try {
  option_called(name).apply(to, given);
} catch (const std::invalid_argument& mistake) {
  throw std::invalid_argument(fmt::format("{}: {}", name, mistake.what()));
}

/// Reads the setting at the front of `rest`, and gives what follows it. A bare switch is turned on.
values read_setting(draft& to, setting which, values rest) {
  const auto equals = rest[0].find('=');
  const std::string name = rest[0].substr(0, equals);
  const bool takes_next = equals == std::string::npos && !definition_of(which).is_switch();
  if (takes_next && rest.size() < 2) {
    throw std::invalid_argument(fmt::format("{} needs {}", name, definition_of(which).syntax()));
  }
  to.choose(which,
            takes_next                    ? rest[1]
            : equals == std::string::npos ? "on"
                                          : rest[0].substr(equals + 1),
            name);
  return rest.subspan(takes_next ? 2 : 1);
}

/// Reads the option at the front of `rest`, and gives what follows it.
values read_option(draft& to, values rest) {
  const auto equals = rest[0].find('=');
  const std::string name = rest[0].substr(0, equals);
  for (const setting which : all_settings()) {
    if (definition_of(which).flag() == without_dashes(name)) return read_setting(to, which, rest);
  }
  const option& found = option_called(name);
  std::vector<std::string> given;
  if (equals != std::string::npos) given.push_back(rest[0].substr(equals + 1));
  const std::size_t arity = os::split(found.parameters).size();
  if (given.size() > arity) throw std::invalid_argument(fmt::format("{} takes no value", name));
  for (rest = rest.subspan(1); given.size() < arity; rest = rest.subspan(1)) {
    if (found.parameters == "NAME VALUE" && given.size() == 1 && given[0].find('=') != std::string::npos)
      break;
    if (rest.empty()) throw std::invalid_argument(fmt::format("{} needs {}", name, found.parameters));
    given.push_back(rest[0]);
  }
  apply(to, name, given);
  return rest;
}

/// Reads one program with its options, and gives what follows it: nothing, or a colon and more.
values read_section(draft& to, values rest) {
  to.job.first_world.programs.emplace_back();
  while (!rest.empty() && rest[0].starts_with('-') && rest[0] != "--") rest = read_option(to, rest);
  if (!rest.empty() && rest[0] == "--") rest = rest.subspan(1);
  const auto end = std::ranges::find(rest, ":");
  protocol::program& program = to.current().program;
  program.arguments.assign(rest.begin(), end);
  program.environment.insert(program.environment.begin(), to.exported.begin(), to.exported.end());
  return {end, rest.end()};
}

void read_settings_from_environment(draft& to) {
  for (const setting which : all_settings()) {
    const std::string variable = definition_of(which).variable();
    if (const auto value = os::variable(variable.c_str())) to.choose(which, *value, variable);
  }
}

/// Settings that job scripts and cluster operators leave in the environment. Options override them.
void read_environment(draft& to) {
  read_settings_from_environment(to);
  const std::pair<const char*, const char*> variables[] = {
      {"TROUPE_SSH", "--ssh"}, {"MPIEXEC_TIMEOUT", "--timeout"}, {"MPIEXEC_PORT_RANGE", "--port-range"}};
  for (const auto& [variable, name] : variables) {
    if (const auto value = os::variable(variable)) apply(to, name, std::array{*value});
  }
  if (const auto extra = os::variable("HYDRA_LAUNCH_EXTRA_ARGS"))
    to.job.agents.ssh_arguments = os::shell_split(*extra);
  for (const char* key : {"plm_rsh_args", "plm_rsh_agent", "btl_tcp_if_include", "btl_tcp_if_exclude"}) {
    if (const auto value = os::variable(fmt::format("OMPI_MCA_{}", key).c_str()))
      apply(to, "--mca", std::array{std::string(key), *value});
  }
}

spawner::host_list default_hosts() {
  if (const auto file = os::variable("HYDRA_HOST_FILE"))
    return spawner::read_host_file(*file, spawner::bare_host::one_slot);
  if (const auto file = os::variable("OMPI_MCA_orte_default_hostfile")) {
    return spawner::read_host_file(*file, spawner::bare_host::slot_for_each_core);
  }
  auto allocated = spawner::slurm_allocation();
  return allocated.empty() ? spawner::host_list{{os::host_name()}} : allocated;
}

void complete_programs(draft& to) {
  auto& world = to.job.first_world;
  world.origin = std::filesystem::current_path();
  if (!to.job.discovery_command.empty())
    to.job.discovered_hosts = supervisor::discover_hosts(to.job.discovery_command);
  std::ranges::copy(
      to.job.discovered_hosts,
      std::back_inserter(world.programs[0].hosts.empty() ? world.programs[0].hosts : to.job.spare_hosts));
  if (world.programs[0].hosts.empty()) world.programs[0].hosts = default_hosts();
  for (auto& each : world.programs) {
    protocol::program& program = each.program;
    if (program.arguments.empty()) throw std::invalid_argument("no program to run (--help shows how)");
    if (each.hosts.empty()) each.hosts = world.programs[0].hosts;
    program.directory = program.directory.empty()
                            ? world.origin
                            : (std::filesystem::path(world.origin) / program.directory).string();
    program.environment.insert(program.environment.begin(), to.global_environment.begin(),
                               to.global_environment.end());
  }
  // As one list, so that a host has one spelling in all programs.
  spawner::host_list all;
  for (const auto& each : world.programs) all.insert(all.end(), each.hosts.begin(), each.hosts.end());
  all.insert(all.end(), to.job.spare_hosts.begin(), to.job.spare_hosts.end());
  spawner::normalise_names(all);
  auto next = all.begin();
  for (auto& each : world.programs) {
    for (auto& host : each.hosts) host = *next++;
  }
  to.job.spare_hosts.assign(next, all.end());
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
}

std::string help_line(std::string_view usage, std::string_view help) {
  return usage.size() < 28 ? fmt::format("  {:28}{}\n", usage, help)
                           : fmt::format("  {}\n{:30}{}\n", usage, "", help);
}

}  // namespace

invocation parse(const std::vector<std::string>& arguments) {
  draft to;
  read_environment(to);
  for (values rest = read_section(to, arguments); !rest.empty();) rest = read_section(to, rest.subspan(1));
  if (to.wanted == action::help || to.wanted == action::version) return to;

  complete_healing(to);
  complete_programs(to);
  complete_settings(to);
  to.policy().most_cores_each = spawner::slurm_cpus_per_task().value_or(INT32_MAX);
  to.job.agents.inherited = os::own_settings();
  if (!to.launcher_given && os::variable("SLURM_JOB_ID")) to.job.agents.kind = spawner::launcher::slurm;
  complete_slurm(to);
  complete_detachment(to);
  return to;
}

invocation parse_for_running_ranks(const std::vector<std::string>& arguments) {
  draft to;
  read_settings_from_environment(to);
  read_section(to, arguments);
  to.current().program.directory = to.job.first_world.origin = std::filesystem::current_path();
  to.policy().bind_to = spawner::binding::none;
  complete_settings(to);
  to.job.agents.inherited = os::own_settings();
  if (os::variable("SLURM_JOB_ID")) to.job.agents.kind = spawner::launcher::slurm;
  return to;
}

std::string help_text() {
  std::string text =
      "Usage: mpiexec [OPTION]... PROGRAM [ARGUMENT]... [: [OPTION]... PROGRAM [ARGUMENT]...]...\n"
      "Runs an MPI job. Any option may be written with one dash or two.\n\n";
  for (const option& each : options()) {
    text +=
        help_line(fmt::format("{} {}", os::join(os::split(each.names), ", "), each.parameters), each.help);
  }
  text += "\nSettings. Each is also a variable: TROUPE_SPIN_TIME for --spin-time.\n\n";
  for (const setting_definition& each : setting_definitions()) {
    text += help_line(each.usage(), fmt::format("{} Default: {}.", each.meaning, each.spell(each.initial)));
  }
  return text;
}

}  // namespace troupe::mpiexec
