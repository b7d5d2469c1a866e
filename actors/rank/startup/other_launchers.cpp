#include "actors/rank/startup/other_launchers.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <stdexcept>

#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/process/descendants.hpp"
#include "os/text.hpp"
#include "protocol/messages/attachment.hpp"

namespace troupe {
namespace {

struct launcher_variable {
  const char* variable;
  int least;  ///< from which value there are several ranks
  const char* launcher;
};

// Some launchers give only the rank. Then rank 0 cannot tell, but the others make the job fail.
constexpr launcher_variable launcher_variables[] = {{"SLURM_STEP_NUM_TASKS", 2, "srun"},
                                                    {"OMPI_COMM_WORLD_SIZE", 2, "Open MPI's mpiexec"},
                                                    {"FLUX_JOB_SIZE", 2, "Flux"},
                                                    {"MV2_COMM_WORLD_SIZE", 2, "MVAPICH's launcher"},
                                                    {"JSM_NAMESPACE_SIZE", 2, "jsrun"},
                                                    {"PMI_SIZE", 2, "another MPI's launcher"},
                                                    {"PMI_RANK", 1, "another MPI's launcher"},
                                                    {"PMI_ID", 1, "another MPI's launcher"},
                                                    {"PMIX_RANK", 1, "another MPI's launcher"},
                                                    {"PALS_RANKID", 1, "Cray's launcher"},
                                                    {"ALPS_APP_PE", 1, "aprun"}};

constexpr const char* cleared_environment =
    "mpiexec started this program, but a wrapper has cleared the environment that leads back to it. "
    "Have the wrapper pass on the variables that begin with TROUPE_";

/// Why a process with these variables is one of several.
std::optional<std::string> find_launcher_in(const std::vector<std::string>& environment) {
  std::map<std::string, std::string> values;
  for (const std::string& entry : environment) {
    const auto equals = entry.find('=');
    values.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  if (values.contains("TROUPE_SIZE")) return cleared_environment;
  // Of the tasks of `srun --pty`, only one has the terminal.
  if (values.contains("SLURM_PTY_PORT")) values.erase("SLURM_STEP_NUM_TASKS");
  for (const auto& [variable, least, launcher] : launcher_variables) {
    if (!os::to_number(values[variable], least, INT32_MAX)) continue;
    return fmt::format(
        "{} started this program as one of several ranks ({}={}), but no PMI_FD or PMIX_NAMESPACE leads to "
        "the "
        "others. Run it with Troupe's mpiexec, or give srun --mpi=pmix or --mpi=pmi2",
        launcher, variable, values[variable]);
  }
  return std::nullopt;
}

std::vector<std::string> first_environment_of(pid_t process) {
  std::ifstream file(fmt::format("/proc/{}/environ", process));
  std::vector<std::string> entries;
  for (std::string entry; std::getline(file, entry, '\0');) entries.push_back(entry);
  return entries;
}

/// The name is that of its first thread.
bool is_named(pid_t process, std::string_view name) {
  return os::read_proc(fmt::format("/proc/{}/comm", process)) == fmt::format("{}\n", name);
}

/// A library that is preloaded says nothing, since every wrapper has it too.
bool has_loaded_mpi(pid_t process) {
  const bool is_preloaded = std::ranges::any_of(first_environment_of(process), [](const std::string& entry) {
    return entry.starts_with("LD_PRELOAD=") &&
           (entry.find("-abi.so") != std::string::npos || entry.find("libmpi") != std::string::npos);
  });
  std::ifstream maps(fmt::format("/proc/{}/maps", process));
  for (std::string line; std::getline(maps, line);) {
    const std::string_view file = std::string_view(line).substr(line.rfind('/') + 1);
    if ((file.starts_with("libmpi") && !is_preloaded) || file.starts_with("memfd:troupe")) return true;
  }
  return false;
}

/// The ancestors' variables count too, since a wrapper may have cleared this process's.
std::optional<std::string> find_launcher() {
  if (protocol::is_ranks_stream(STDERR_FILENO)) return cleared_environment;
  if (auto reason = find_launcher_in(os::environment())) return reason;
  for (const pid_t ancestor : os::ancestors()) {
    if (is_named(ancestor, "troupe-node")) return cleared_environment;
    if (auto reason = find_launcher_in(first_environment_of(ancestor))) return reason;
  }
  return std::nullopt;
}

struct launcher_in_reach {
  launcher_interface interface;
  bool is_alone;  ///< false if only the launcher can tell
};

/// Typed at the shell of `srun --pty`, whose other tasks have ended for lack of input. Such a shell gives
/// each command a group of its own.
bool is_typed_in_a_step() { return os::variable("SLURM_PTY_PORT") && ::getpgrp() != ::getsid(0); }

/// One launcher may run inside another's task, and leave that one's variables as they are.
std::optional<launcher_in_reach> find_launcher_in_reach() {
  using enum launcher_interface;
  if (os::variable("TROUPE_SIZE")) return std::nullopt;
  const auto space = os::variable("PMIX_NAMESPACE");
  const auto is_one = [](const char* size) { return os::variable(size) == "1"; };
  if (space && os::variable("OMPI_COMM_WORLD_SIZE")) return {{pmix, is_one("OMPI_COMM_WORLD_SIZE")}};
  if (os::variable("PMI_FD"))
    return {{pmi, is_one("PMI_SIZE") || (os::variable("PMI_JOBID") && is_typed_in_a_step())}};
  if (space)
    return {{pmix,
             space->starts_with("slurm.pmix.") && (is_one("SLURM_STEP_NUM_TASKS") || is_typed_in_a_step())}};
  return std::nullopt;
}

}  // namespace

bool is_started_by_a_rank() {
  for (const pid_t ancestor : os::ancestors()) {
    if (is_named(ancestor, "troupe-node")) break;
    if (has_loaded_mpi(ancestor)) return true;
  }
  return false;
}

std::optional<launcher_interface> find_other_launcher() {
  if (const auto found = find_launcher_in_reach())
    return found->is_alone || is_started_by_a_rank() ? std::nullopt : std::optional(found->interface);
  const auto reason = find_launcher();
  if (!reason || is_started_by_a_rank()) return std::nullopt;
  throw std::runtime_error(fmt::format("{}. To run it as a world of one, set {}={}", *reason,
                                       protocol::supervisor_variable, protocol::no_supervisor));
}

}  // namespace troupe
