#include "tools/mpiexec/options/launcher_options.hpp"

#include <fmt/core.h>

#include "os/host.hpp"
#include "tools/mpiexec/options/host_options.hpp"

namespace troupe::mpiexec {
namespace {

std::string value_of(const char* variable) { return os::variable(variable).value_or(""); }

/// The commands with which a batch system starts a task on a host of the job, the best first.
std::vector<std::string> commands_of(launch_method method) {
  switch (method) {
    case launch_method::rsh: return {"rsh"};
    case launch_method::pbs: return {"pbs_tmrsh", "pbsdsh"};
    case launch_method::lsf: return {"blaunch"};
    case launch_method::grid_engine: return {"qrsh"};
    default: return {};
  }
}

/// A job's PATH may lack the batch system's own commands.
std::optional<std::string> find_command(launch_method method) {
  const std::string path =
      fmt::format("{}:{}:{}:{}/bin/{}:{}/bin:/opt/pbs/bin", value_of("PATH"), value_of("LSF_BINDIR"),
                  value_of("SGE_BINARY_PATH"), value_of("SGE_ROOT"), value_of("ARC"), value_of("PBS_EXEC"));
  for (const std::string& name : commands_of(method)) {
    if (auto found = os::find_program(name, os::join(os::split(path, ":"), ":"))) return found;
  }
  return std::nullopt;
}

launch_method default_method(const draft& to) {
  const batch_system system = allocating_system(to);
  if (system == batch_system::slurm) return launch_method::slurm;
  if (system == batch_system::none || !to.job.agents.ssh_command.empty() || to.job.settings.is_detached())
    return launch_method::ssh;
  const launch_method own = system == batch_system::pbs   ? launch_method::pbs
                            : system == batch_system::lsf ? launch_method::lsf
                                                          : launch_method::grid_engine;
  return find_command(own) ? own : launch_method::ssh;
}

}  // namespace

void choose_launcher(draft& to, values given) {
  // Open MPI's way to rule out the batch system's.
  if (given[0].starts_with('^')) {
    if (names_surrounding_system(given[0].substr(1))) to.launcher = launch_method::ssh;
    return;
  }
  to.launcher = choose<launch_method>(given[0], {{"ssh", launch_method::ssh},
                                                 {"slurm srun", launch_method::slurm},
                                                 {"pbs pbsdsh tm", launch_method::pbs},
                                                 {"lsf blaunch", launch_method::lsf},
                                                 {"sge qrsh", launch_method::grid_engine},
                                                 {"rsh", launch_method::rsh},
                                                 {"fork", launch_method::fork}});
}

void set_remote_shell(draft& to, values given) {
  std::vector<std::string> words = os::shell_split(given[0]);
  const auto is_installed = [&] { return os::find_program(words[0], value_of("PATH")).has_value(); };
  for (auto end = std::ranges::find(words, ":"); end != words.end(); end = std::ranges::find(words, ":"))
    is_installed() ? words.erase(end, words.end()) : words.erase(words.begin(), end + 1);
  to.job.agents.ssh_command = std::move(words);
}

void set_remote_shell_arguments(draft& to, values given) {
  auto words = os::shell_split(given[0]);
  // Slurm puts this in the variables of MPICH and Intel MPI, for their srun.
  std::erase(words, "--external-launcher");
  if (!words.empty() || !to.is_reading_variables()) to.job.agents.ssh_arguments = std::move(words);
}

void complete_launcher(draft& to) {
  spawner::agent_settings& agents = to.job.agents;
  const launch_method method = to.launcher ? *to.launcher : default_method(to);
  agents.inherited = os::own_settings();
  agents.inherited.umask = to.umask.value_or(agents.inherited.umask);
  if (method == launch_method::slurm) agents.kind = spawner::launcher::slurm;
  if (method == launch_method::fork) agents.kind = spawner::launcher::fork;
  if (commands_of(method).empty() || !agents.ssh_command.empty()) return;
  agents.ssh_command = {find_command(method).value_or(commands_of(method)[0])};
  if (!to.launcher) agents.ssh_arguments.clear();  // They were meant for ssh.
}

}  // namespace troupe::mpiexec
