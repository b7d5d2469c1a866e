#include "actors/spawner/placement/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>

#include "actors/spawner/placement/binding.hpp"
#include "os/text.hpp"

namespace troupe::spawner {
namespace {

using protocol::host_index;

/// Consecutive slots on one host.
struct block {
  host_index host;
  std::int64_t slots;
};

std::int64_t total_slots(const std::vector<block>& blocks) {
  return std::transform_reduce(blocks.begin(), blocks.end(), std::int64_t{}, std::plus(),
                               std::mem_fn(&block::slots));
}

/// One block for each host, where it first stands.
std::vector<block> merged(const std::vector<block>& blocks) {
  std::vector<block> result;
  std::map<host_index, std::size_t> places;
  for (const auto& [host, slots] : blocks) {
    const auto [place, is_new] = places.try_emplace(host, result.size());
    if (is_new) result.push_back({host, 0});
    result[place->second].slots += slots;
  }
  return result;
}

class rank_mapper {
public:
  rank_mapper(const placement_policy& policy, const std::vector<host_view>& hosts)
      : policy_(policy), hosts_(hosts), load_(hosts.size()), capacity_(hosts.size()) {
    for (host_index host = 0; host < hosts.size(); ++host) indices_[hosts[host].name] = host;
  }

  void map_program(const program_request& request, std::int32_t program) {
    auto blocks = blocks_of(request.hosts);
    const std::optional<std::string> missing = leave_out_lost_hosts(blocks);
    for (const auto& [host, slots] : merged(blocks)) capacity_[host] = std::max(capacity_[host], slots);
    const auto free = without_taken(blocks);
    const std::int64_t free_slots = total_slots(free);
    const std::int64_t count =
        request.program.count > 0 ? request.program.count : std::max<std::int64_t>(free_slots, 1);
    if (std::ssize(ranks) + count > protocol::max_world_size) {
      throw std::invalid_argument(fmt::format("a world can have at most {} ranks", protocol::max_world_size));
    }
    if (count > free_slots && missing)
      throw std::invalid_argument(
          fmt::format("without {}, {} ranks do not fit in {} slots", *missing, count, free_slots));
    if (count > free_slots && !policy_.may_oversubscribe) {
      throw std::invalid_argument(fmt::format(
          "{} ranks do not fit in {} slots, and oversubscribing is forbidden", count, free_slots));
    }
    const std::size_t end = ranks.size() + count;
    fill(free, end, program);
    while (ranks.size() < end) fill(overflow(blocks), end, program);
  }

  [[nodiscard]] std::int32_t slots() const {
    return std::min<std::int64_t>(std::reduce(capacity_.begin(), capacity_.end()), protocol::max_world_size);
  }

  std::vector<protocol::rank_placement> ranks;

private:
  [[nodiscard]] bool is_round_robin() const { return policy_.map_by == mapping::node; }

  [[nodiscard]] std::vector<block> blocks_of(const host_list& entries) const {
    std::vector<block> blocks;
    for (const auto& entry : entries) {
      const host_index host = indices_.at(entry.name);
      blocks.push_back({host, entry.slots.value_or(hosts_[host].default_slots(policy_))});
    }
    if (policy_.per_host > 0 || is_round_robin()) blocks = merged(blocks);
    for (auto& each : blocks) each.slots = policy_.per_host > 0 ? policy_.per_host : each.slots;
    return blocks;
  }

  /// Spare hosts make up for their slots. Gives the name of one of them.
  std::optional<std::string> leave_out_lost_hosts(std::vector<block>& blocks) const {
    std::optional<std::string> missing;
    std::int64_t owed = 0;
    for (const auto& [host, slots] : blocks) {
      if (!hosts_[host].loss) continue;
      missing = hosts_[host].name;
      owed += slots;
    }
    std::erase_if(blocks, [&](const block& each) { return hosts_[each.host].loss.has_value(); });
    for (host_index host = 0; host < hosts_.size() && owed > 0; ++host) {
      if (!hosts_[host].is_spare || hosts_[host].loss) continue;
      const std::int64_t slots = policy_.per_host > 0
                                     ? policy_.per_host
                                     : hosts_[host].slots.value_or(hosts_[host].default_slots(policy_));
      owed -= blocks.emplace_back(block{host, std::min(slots, owed)}).slots;
    }
    return missing;
  }

  /// Earlier programs have taken a host's first slots. Turns go on after the host of the last rank.
  [[nodiscard]] std::vector<block> without_taken(std::vector<block> blocks) const {
    auto owed = load_;
    for (auto& [host, slots] : blocks) {
      const auto taken = std::min(slots, owed[host]);
      slots -= taken;
      owed[host] -= taken;
    }
    if (is_round_robin())
      std::ranges::stable_sort(blocks, {}, [&](const block& each) { return load_[each.host]; });
    return blocks;
  }

  /// One more round, once all slots are taken.
  [[nodiscard]] std::vector<block> overflow(std::vector<block> blocks) const {
    for (auto& each : blocks) each.slots = is_round_robin() ? 1 : each.slots;
    return blocks;
  }

  void fill(std::vector<block> blocks, std::size_t end, std::int32_t program) {
    while (!blocks.empty() && ranks.size() < end) {
      for (auto& [host, slots] : blocks) {
        const std::int64_t stop = is_round_robin() ? std::max<std::int64_t>(slots - 1, 0) : 0;
        for (; slots > stop && ranks.size() < end; --slots, ++load_[host]) {
          ranks.push_back({static_cast<std::int32_t>(ranks.size()), host, program});
        }
      }
      std::erase_if(blocks, [](const block& each) { return each.slots == 0; });
    }
  }

  const placement_policy& policy_;
  const std::vector<host_view>& hosts_;
  std::map<std::string, host_index> indices_;
  std::vector<std::int64_t> load_, capacity_;
};

}  // namespace

void add_hosts(const world_request& request, std::vector<host_view>& hosts) {
  std::set<std::string> known;
  for (const auto& host : hosts) known.insert(host.name);
  for (const auto& program : request.programs) {
    for (const auto& entry : program.hosts) {
      if (known.insert(entry.name).second) hosts.push_back({entry.name, entry.user});
    }
  }
}

placement place(const world_request& request, const std::vector<host_view>& hosts) {
  rank_mapper table(request.policy, hosts);
  for (std::int32_t program = 0; const auto& each : request.programs) table.map_program(each, program++);
  placement result{std::move(table.ranks), request.universe_size, false};
  if (result.universe_size == 0)
    result.universe_size = std::max<std::int32_t>(table.slots(), result.ranks.size());

  std::vector<std::vector<protocol::rank_placement*>> by_host(hosts.size());
  for (auto& rank : result.ranks) by_host[rank.host].push_back(&rank);
  for (host_index host = 0; host < hosts.size(); ++host) {
    assign_cpus(by_host[host], hosts[host], request.policy);
    result.oversubscribed |= by_host[host].size() > hosts[host].processors.usable_cpus();
  }
  return result;
}

std::string describe(const protocol::rank_placement& rank, const std::vector<host_view>& hosts,
                     std::int32_t world) {
  const std::string bound =
      rank.cpus.empty() ? "not bound"
                        : fmt::format("bound to CPU{} {}", rank.cpus.size() > 1 ? "s" : "",
                                      os::as_ranges(std::vector<int>(rank.cpus.begin(), rank.cpus.end())));
  return fmt::format("{}, {}", name_of(process_name{world, rank.rank}, hosts[rank.host].name), bound);
}

}  // namespace troupe::spawner
