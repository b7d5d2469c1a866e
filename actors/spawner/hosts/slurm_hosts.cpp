// The hosts of a Slurm allocation, from the compressed lists in its environment.
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <set>
#include <stdexcept>

#include "actors/spawner/hosts/slurm_job.hpp"
#include "os/host.hpp"
#include "os/text.hpp"
#include "protocol/messages/job_settings.hpp"

namespace troupe::spawner {
namespace {

[[noreturn]] void refuse(std::string_view text) {
  throw std::invalid_argument(fmt::format("cannot understand '{}' in Slurm's description of the allocation",
                                          os::printable(text.substr(0, 80))));
}

std::int32_t number_in(std::string_view text, std::int32_t most) {
  const auto number = os::to_number(text, 0, most);
  if (!number) refuse(text);
  return *number;
}

/// Each pair of brackets adds to the name and gives some host, so the limits on those bound the work.
void expand(std::string name, std::string_view rest, host_list& hosts) {
  const auto open = rest.find('[');
  name += rest.substr(0, open);
  if (!name.empty() && !is_host_name(name)) refuse(name);
  if (open == std::string_view::npos) {
    if (hosts.size() == protocol::max_hosts) refuse_more_hosts();
    return hosts.push_back({name});
  }
  const auto close = rest.find(']', open);
  const auto ranges = os::split(rest.substr(open + 1, close - open - 1), ",");
  if (close == std::string_view::npos || ranges.empty()) refuse(rest);
  for (const auto& range : ranges) {
    const auto ends = os::split(range, "-");
    if (ends.empty() || ends.size() > 2) refuse(range);
    const std::int32_t last = number_in(ends.back(), INT_MAX - 1);
    for (std::int32_t number = number_in(ends[0], last); number <= last; ++number)
      expand(fmt::format("{}{:0{}}", name, number, ends[0].size()), rest.substr(close + 1), hosts);
  }
}

using het_group = std::optional<std::int32_t>;

std::optional<std::string> variable_of(het_group group, const char* name) {
  return os::variable(group ? fmt::format("{}_HET_GROUP_{}", name, *group).c_str() : name);
}

/// One without a number for a job that is not heterogeneous.
std::vector<het_group> het_groups() {
  if (!os::variable("SLURM_JOB_ID")) return {};
  std::vector<het_group> groups;
  for (std::int32_t group = 0; variable_of(group, "SLURM_JOB_NODELIST"); ++group) groups.emplace_back(group);
  if (groups.empty() && os::variable("SLURM_JOB_NODELIST")) groups.emplace_back();
  return groups;
}

std::optional<std::int32_t> cpus_per_task(het_group group) {
  const auto cpus = variable_of(group, "SLURM_CPUS_PER_TASK");
  return cpus ? std::optional(std::max(1, number_in(*cpus, INT_MAX))) : std::nullopt;
}

/// srun replaces the job's tasks with those of its step. They are the job's own only if it has made the
/// allocation for a shell.
bool has_tasks_of_a_step() {
  const auto of_step = os::variable("SLURM_STEP_TASKS_PER_NODE");
  const bool is_shell_of_job = os::variable("SLURM_PTY_PORT") && os::variable("SLURM_STEP_ID") == "0" &&
                               os::variable("SLURM_STEP_NODELIST") == os::variable("SLURM_JOB_NODELIST") &&
                               os::variable("SLURM_STEP_NUM_TASKS") != "1";
  return of_step && of_step == os::variable("SLURM_TASKS_PER_NODE") && !is_shell_of_job;
}

host_list hosts_of(het_group group) {
  const std::string nodes = variable_of(group, "SLURM_JOB_NODELIST").value_or("");
  const auto tasks = variable_of(group, "SLURM_TASKS_PER_NODE");
  if (tasks && (group || !has_tasks_of_a_step())) return parse_slurm_hosts(nodes, *tasks);
  host_list hosts = parse_slurm_hosts(nodes, variable_of(group, "SLURM_JOB_CPUS_PER_NODE").value_or(""));
  for (host_entry& host : hosts) {
    if (host.slots) host.slots = std::max(1, *host.slots / cpus_per_task(group).value_or(1));
  }
  return hosts;
}

}  // namespace

host_list parse_slurm_hosts(std::string_view node_list, std::string_view tasks_per_node) {
  std::string patterns(node_list);
  bool in_brackets = false;
  for (char& letter : patterns) {
    if (letter == '[' || letter == ']') in_brackets = letter == '[';
    if (letter == ',' && !in_brackets) letter = ' ';
  }
  host_list hosts;
  for (const auto& pattern : os::split(patterns)) expand("", pattern, hosts);

  auto host = hosts.begin();
  for (const auto& run : os::split(tasks_per_node, ",")) {
    const auto numbers = os::split(run, "(x)");
    if (numbers.empty() || numbers.size() > 2) refuse(run);
    for (auto left = numbers.size() == 2 ? number_in(numbers[1], INT_MAX) : 1;
         left > 0 && host != hosts.end(); --left) {
      (host++)->slots = number_in(numbers[0], protocol::max_world_size);
    }
  }
  std::erase_if(hosts, [](const host_entry& entry) { return entry.slots == 0; });
  return hosts;
}

std::vector<slurm_component> slurm_components() {
  std::vector<slurm_component> all;
  std::set<std::string> taken;
  for (const auto group : het_groups()) {
    host_list hosts = hosts_of(group);
    std::erase_if(hosts, [&](const host_entry& host) { return !taken.insert(host.name).second; });
    all.push_back({group, std::move(hosts)});
  }
  return all;
}

host_list slurm_allocation() {
  host_list all;
  for (const slurm_component& each : slurm_components())
    all.insert(all.end(), each.hosts.begin(), each.hosts.end());
  return all;
}

std::optional<std::int32_t> slurm_cpus_per_task() {
  // A host's slots already follow from its own component's, so the largest bounds no rank unduly.
  std::optional<std::int32_t> most;
  for (const auto group : het_groups()) most = std::max(most, cpus_per_task(group));
  return most;
}

}  // namespace troupe::spawner
