#include "actors/spawner/launch/slurm_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "actors/spawner/launch/remote_environment.hpp"
#include "os/host.hpp"
#include "os/text.hpp"

namespace troupe::spawner {
namespace {

// The starts of names, from "Input environment variables" in srun(1).
// clang-format off
constexpr const char* options_of_srun[] = {
    // How many tasks, and where
    "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_DISTRIBUTION", "SLURM_DIST_PLANESIZE", "SLURM_OVERCOMMIT",
    // What each task gets
    "SLURM_EXACT", "SLURM_EXCLUSIVE", "SLURM_HINT", "SLURM_THREADS_PER_CORE", "SLURM_CPUS_PER_", "SRUN_CPUS_PER_TASK",
    "SLURM_GPUS", "SLURM_GPU_BIND", "SLURM_GRES", "SLURM_STEP_GRES", "SLURM_TRES_", "SLURM_MEM_PER_",
    // The streams, the program and the directory
    "SLURM_LABELIO", "SLURM_STDOUTMODE", "SLURM_STDERRMODE", "SRUN_OUTPUT", "SRUN_ERROR", "SLURM_BCAST",
    "SLURM_SRUN_MULTI", "SLURM_REMOTE_CWD"};
// clang-format on

std::map<std::string, std::int32_t> het_groups_by_host() {
  std::map<std::string, std::int32_t> groups;
  for (const auto& [group, hosts] : slurm_components()) {
    if (!group) continue;
    for (const host_entry& host : hosts) groups[host.name] = *group;
  }
  return groups;
}

std::vector<std::string> srun_with(std::size_t tasks, const std::vector<std::string>& hosts) {
  std::vector<std::string> words{"srun",
                                 fmt::format("--nodes={}", tasks),
                                 fmt::format("--ntasks={}", tasks),
                                 "--ntasks-per-node=1",
                                 "--overlap",
                                 "--cpu-bind=none",
                                 "--mpi=none",
                                 "--export=ALL",
                                 "--input=all",
                                 "--no-kill",
                                 "--kill-on-bad-exit=0",
                                 "--wait=0"};
  if (hosts.empty()) return words;
  words.push_back("--nodelist=" + os::join(hosts, ","));
  if (const auto groups = het_groups_by_host(); groups.contains(hosts[0]))
    words.push_back(fmt::format("--het-group={}", groups.at(hosts[0])));
  return words;
}

/// "gpu:a100:2,nic:1" gives --gpus=a100:2 and --gres=nic:1.
void ask_for_totals(const std::string& gres, std::vector<std::string>& words) {
  constexpr std::string_view gpu = "gpu:";
  std::vector<std::string> gpus, others;
  for (const std::string& entry : os::split(gres, ","))
    entry.starts_with(gpu) ? gpus.push_back(entry.substr(gpu.size())) : others.push_back(entry);
  if (!gpus.empty()) words.push_back("--gpus=" + os::join(gpus, ","));
  if (!others.empty()) words.push_back("--gres=" + os::join(others, ","));
}

/// Slurm 24.11 looks for a step's GPUs on the nodes that have the most, and waits for ever if --nodelist
/// names another.
void exclude_unlike(const std::string& own, const gres_by_host& gres, std::vector<std::string>& words) {
  std::vector<std::string> unlike;
  for (const auto& [host, theirs] : gres) {
    if (theirs != own) unlike.push_back(host);
  }
  words.push_back("--exclude=" + os::join(unlike, ","));
}

}  // namespace

std::vector<host_step> steps_for(const std::vector<std::string>& hosts, const gres_by_host& gres) {
  // Slurm refuses a count for each node that some other node of the job lacks. And of a total, it gives all
  // but the last node of an overlapping step one GPU. So where hosts differ, each asks for its own total.
  const bool do_hosts_differ =
      std::ranges::any_of(gres, [&](const auto& entry) { return entry.second != gres.begin()->second; });
  auto groups = het_groups_by_host();
  std::map<std::int32_t, std::vector<std::string>> members_of_steps;
  for (std::int32_t number = 0; const std::string& host : hosts)
    members_of_steps[do_hosts_differ ? number++ : groups[host]].push_back(host);

  std::vector<host_step> steps;
  for (const auto& [number, members] : members_of_steps) {
    auto words = srun_with(members.size(), members);
    words.insert(words.end(), {"--whole", "--job-name=troupe"});
    if (const auto own = gres.find(members[0]); own != gres.end()) {
      if (do_hosts_differ && !own->second.empty()) {
        ask_for_totals(own->second, words);
        exclude_unlike(own->second, gres, words);
      } else {
        words.push_back("--gres=" + (own->second.empty() ? "none" : own->second));
      }
    }
    steps.push_back({members, std::move(words)});
  }
  return steps;
}

std::vector<std::string> srun_of_one_task() {
  auto words = srun_with(1, os::split(os::variable("SLURMD_NODENAME").value_or("")));
  words.insert(words.end(), {"--mem=0", "--gres=none", "--job-name=troupe-signals"});
  return words;
}

step_environment environment_for_step() {
  step_environment divided;
  for (std::string& entry : environment_for_srun()) {
    const bool is_option =
        std::ranges::any_of(options_of_srun, [&](const char* start) { return entry.starts_with(start); });
    (is_option ? divided.of_ranks : divided.of_srun).push_back(std::move(entry));
  }
  return divided;
}

}  // namespace troupe::spawner
