#include "actors/spawner/placement/spawn_placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>

#include "os/text.hpp"

namespace troupe::spawner {
namespace {

using protocol::host_index;

template <class... Values>
[[noreturn]] void decline(fmt::format_string<Values...> format, Values... values) {
  throw std::invalid_argument(fmt::vformat(format, fmt::make_format_args(values...)));
}

// -- Reading the info keys ----------------------------------------------------------------------------------

/// The counts from 1 to `most` that triplets such as "1,4:16:4" allow, in ascending order.
std::vector<std::int32_t> soft_counts(const std::string& text, std::int32_t most) {
  std::vector<bool> allowed(most + 1);
  for (const auto& triplet : os::split(text, ", \t")) {
    std::vector<std::int64_t> numbers;
    for (const auto& word : os::split(triplet, ":"))
      numbers.push_back(os::to_number(word, -INT_MAX, INT_MAX).value_or(INT_MIN));
    const std::int64_t step = numbers.size() == 3 ? numbers[2] : 1;
    if (numbers.empty() || numbers.size() > 3 || step == 0 || std::ranges::count(numbers, INT_MIN) > 0)
      decline("soft: '{}' is not like 4, 2:8 or 2:8:2", os::printable(triplet));
    const std::int64_t first = numbers[0], last = numbers[numbers.size() > 1 ? 1 : 0];
    for (std::int32_t count = 1; count <= most; ++count) {
      const bool within = step > 0 ? first <= count && count <= last : last <= count && count <= first;
      if (within && (count - first) % step == 0) allowed[count] = true;
    }
  }
  std::vector<std::int32_t> counts;
  for (std::int32_t count = 1; count <= most; ++count) {
    if (allowed[count]) counts.push_back(count);
  }
  if (counts.empty()) decline("soft: '{}' allows no count from 1 to {}", os::printable(text), most);
  return counts;
}

protocol::program program_of(const protocol::spawn_command& command, const world_request& first) {
  protocol::program program{.arguments = command.arguments,
                            .directory = command.directory,
                            .environment = first.programs[0].program.environment,
                            .count = command.count,
                            .search_path = command.search_path,
                            .initial_error_handler = os::lower_case(command.error_handler)};
  for (auto& entry : os::split(command.environment, "\r\n")) {
    if (entry.starts_with('=') || entry.find('=') == std::string::npos)
      decline("env: '{}' is not like NAME=VALUE", os::printable(entry));
    program.environment.push_back(std::move(entry));
  }
  const std::set<std::string> handlers{"", "mpi_errors_are_fatal", "mpi_errors_abort", "mpi_errors_return"};
  if (!handlers.contains(program.initial_error_handler))
    decline("mpi_initial_errhandler: '{}' is no predefined handler", os::printable(command.error_handler));
  return program;
}

/// The latest of that name, since a host that was lost may have been added again.
auto find_host(auto& hosts, const std::string& name) {
  const auto found = std::find_if(hosts.rbegin(), hosts.rend(), [&](const host_view& host) {
    return os::lower_case(host.name) == os::lower_case(name);
  });
  return found == hosts.rend() ? hosts.end() : std::prev(found.base());
}

/// To a rank, localhost is its own host and not mpiexec's.
host_list normalised(host_list entries, const std::string& root_host) {
  for (auto& entry : entries) {
    if (os::lower_case(entry.name) == "localhost") entry.name = root_host;
  }
  normalise_names(entries);
  return entries;
}

void spell_as_in_the_job(host_list& entries, const std::vector<host_view>& hosts) {
  for (auto& entry : entries) {
    const auto known = find_host(hosts, entry.name);
    if (known == hosts.end())
      decline("{} is not one of the job's hosts (the info key add-host adds one)", entry.name);
    entry.name = known->name;
  }
}

host_list named_hosts(const protocol::spawn_command& command) {
  if (!command.hosts.empty()) return parse_host_list(command.hosts);
  if (command.host_file_name.empty()) return {};
  return parse_host_file(command.host_file, command.host_file_name, bare_host::slot_for_each_core);
}

void add(const host_list& entries, std::vector<host_view>& hosts) {
  for (const auto& entry : entries) {
    if (find_host(hosts, entry.name) != hosts.end()) continue;
    if (hosts.size() == protocol::max_hosts) decline("a job can have at most {} hosts", protocol::max_hosts);
    hosts.push_back(host_view::of(entry));
  }
}

// -- Placing ------------------------------------------------------------------------------------------------

class spawn_mapper {
public:
  spawn_mapper(const placement_policy& policy, const std::vector<host_view>& hosts)
      : policy_(policy), hosts_(hosts) {
    for (const auto& host : hosts) load_.push_back(host.working);
  }

  void rank(const program_request& request, std::int32_t program) {
    const std::vector<host_index> choice = candidates(request);
    const std::int32_t count = count_for(request, free_slots(choice));
    if (request.hosts.empty()) {
      for (std::int32_t placed = 0; placed < count; ++placed) take(best_of(choice), program);
      return;
    }
    for (const std::size_t end = ranks.size() + count; ranks.size() < end;) map_round(request, end, program);
  }

  /// The job's slots, or its processes if those are more.
  [[nodiscard]] std::int32_t universe() const {
    std::int64_t total = 0;
    for (host_index host = 0; host < hosts_.size(); ++host)
      total += hosts_[host].loss || hosts_[host].is_spare ? 0 : slots(host);
    return std::min<std::int64_t>(std::max(total, std::reduce(load_.begin(), load_.end())),
                                  protocol::max_world_size);
  }

  [[nodiscard]] bool oversubscribed() const {
    for (host_index host = 0; host < hosts_.size(); ++host) {
      if (std::cmp_greater(load_[host], hosts_[host].processors.usable_cpus())) return true;
    }
    return false;
  }

  std::vector<protocol::rank_placement> ranks;

private:
  [[nodiscard]] host_index index_of(const host_entry& entry) const {
    return find_host(hosts_, entry.name) - hosts_.begin();
  }

  [[nodiscard]] std::int64_t slots(host_index host) const { return hosts_[host].slots_under(policy_); }
  [[nodiscard]] bool is_full(host_index host) const { return load_[host] >= slots(host); }

  /// In order of preference, without repeats.
  [[nodiscard]] std::vector<host_index> candidates(const program_request& request) const {
    std::vector<host_index> all;
    for (const auto& entry : request.hosts.empty() ? request.added_hosts : request.hosts)
      all.push_back(index_of(entry));
    const auto is_lost = [&](host_index host) { return hosts_[host].loss.has_value(); };
    if (!all.empty() && std::ranges::all_of(all, is_lost))
      decline("the host {} is lost: {}", hosts_[all[0]].name, hosts_[all[0]].loss.value_or(""));
    for (host_index host = 0; request.hosts.empty() && host < hosts_.size(); ++host) all.push_back(host);
    std::set<host_index> seen;
    std::erase_if(all, [&](host_index host) {
      return is_lost(host) || hosts_[host].is_draining || !seen.insert(host).second;
    });
    if (all.empty()) decline("every host of the job is lost");
    return all;
  }

  [[nodiscard]] std::int64_t free_slots(const std::vector<host_index>& choice) const {
    std::int64_t total = 0;
    for (const host_index host : choice) total += std::max<std::int64_t>(0, slots(host) - load_[host]);
    return total;
  }

  [[nodiscard]] std::int32_t count_for(const program_request& request, std::int64_t free) const {
    std::int32_t count = request.program.count;
    if (const auto& allowed = request.soft_counts; !allowed.empty()) {
      const auto too_many = std::ranges::upper_bound(allowed, free);
      count = too_many == allowed.begin() ? allowed.front() : *std::prev(too_many);
    }
    if (count > free && !policy_.may_oversubscribe)
      decline("{} processes do not fit in {} free slots, and oversubscribing is forbidden", count, free);
    return count;
  }

  [[nodiscard]] host_index best_of(const std::vector<host_index>& choice) const {
    return std::ranges::min(choice, {}, [&](host_index host) {
      const auto load = static_cast<double>(load_[host]);
      if (is_full(host)) return std::pair(2, load / static_cast<double>(slots(host)));
      return std::pair(hosts_[host].is_spare ? 1 : 0, policy_.map_by == mapping::node ? load : 0);
    });
  }

  /// Hosts that the program names get as many processes in each round as their entries say.
  void map_round(const program_request& request, std::size_t end, std::int32_t program) {
    for (const auto& entry : request.hosts) {
      const host_index host = index_of(entry);
      if (hosts_[host].loss || hosts_[host].is_draining) continue;
      for (auto left = entry.slots ? *entry.slots : slots(host); left > 0 && ranks.size() < end; --left) {
        if (policy_.may_oversubscribe || !is_full(host)) take(host, program);
      }
    }
  }

  void take(host_index host, std::int32_t program) {
    if (++load_[host] - hosts_[host].working + hosts_[host].last_serial >= std::int64_t{1} << serial_bits)
      decline("a job can start at most {} processes on {}", (1 << serial_bits) - 1, hosts_[host].name);
    ranks.push_back({static_cast<std::int32_t>(ranks.size()), host, program});
  }

  const placement_policy& policy_;
  const std::vector<host_view>& hosts_;
  std::vector<std::int64_t> load_;
};

}  // namespace

world_request plan_spawn(const protocol::spawn_action& action, std::vector<process_id> parents,
                         const std::string& root_host, const world_request& first) {
  if (!action.obstacle.empty()) throw std::invalid_argument(action.obstacle);
  world_request request{.policy = first.policy,
                        .origin = action.origin,
                        .initial_error_handler = first.initial_error_handler,
                        .universe_size = first.universe_size,
                        .parents = std::move(parents)};
  std::int64_t total = 0;
  for (const auto& command : action.commands) {
    if ((total += command.count) > protocol::max_world_size)
      decline("a world can have at most {} ranks", protocol::max_world_size);
    auto& planned = request.programs.emplace_back(program_request{program_of(command, first)});
    if (!command.soft.empty() && command.count > 0)
      planned.soft_counts = soft_counts(command.soft, command.count);
    if (!command.added_hosts.empty())
      planned.added_hosts = normalised(parse_host_list(command.added_hosts), root_host);
    planned.hosts = normalised(named_hosts(command), root_host);
  }
  return request;
}

bool names_hosts(const protocol::spawn_action& action) {
  return std::ranges::any_of(action.commands, [](const protocol::spawn_command& command) {
    return !command.hosts.empty() || !command.added_hosts.empty() || !command.host_file_name.empty();
  });
}

void add_hosts_of_spawn(world_request& request, std::vector<host_view>& hosts) {
  std::vector<host_view> grown = hosts;
  for (auto& program : request.programs) {
    add(program.added_hosts, grown);
    spell_as_in_the_job(program.added_hosts, grown);
    spell_as_in_the_job(program.hosts, grown);
  }
  hosts = std::move(grown);
}

void note_slots(const world_request& first, std::vector<host_view>& hosts) {
  std::map<std::string, std::int32_t> most;
  for (const auto& program : first.programs) {
    std::map<std::string, std::int32_t> listed;
    for (const auto& entry : program.hosts) {
      auto& sum = listed[entry.name];
      sum = std::min(sum + entry.slots.value_or(0), protocol::max_world_size);
      most[entry.name] = std::max(most[entry.name], sum);
    }
  }
  for (auto& host : hosts) {
    if (most[host.name] > 0) host.slots = most[host.name];
  }
}

placement place_spawn(const world_request& request, const std::vector<host_view>& hosts) {
  spawn_mapper mapper(request.policy, hosts);
  for (std::int32_t program = 0; const auto& each : request.programs) mapper.rank(each, program++);
  const std::int32_t universe = request.universe_size > 0 ? request.universe_size : mapper.universe();
  return {std::move(mapper.ranks), universe, mapper.oversubscribed()};
}

}  // namespace troupe::spawner
