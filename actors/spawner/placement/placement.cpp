#include "actors/spawner/placement/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>

#include "actors/spawner/placement/binding.hpp"
#include "actors/spawner/placement/parts.hpp"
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

std::int64_t count_parts(const host_view& host, const placement_policy& policy, extent size) {
  return std::ssize(parts_of(select(host.processors.cores, policy.processors), size.kind)) / size.count;
}

class rank_mapper {
public:
  rank_mapper(const placement_policy& policy, const std::vector<host_view>& hosts)
      : policy_(policy), hosts_(hosts), load_(hosts.size()), capacity_(hosts.size()) {
    for (host_index host = 0; host < hosts.size(); ++host) indices_[hosts[host].name] = host;
  }

  void map_program(const program_request& request, std::int32_t program) {
    note_limits(request.hosts);
    auto blocks = blocks_of(request.hosts);
    const std::optional<std::string> missing = leave_out_lost_hosts(blocks);
    for (const auto& [host, slots] : merged(blocks)) capacity_[host] = std::max(capacity_[host], slots);
    const auto free = within_limits(without_taken(blocks));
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
    std::vector<host_index> mapped = take(free, count);
    while (std::ssize(mapped) < count) {
      const auto more = take(within_limits(overflow(blocks)), count - std::ssize(mapped));
      if (more.empty())
        throw std::invalid_argument(
            fmt::format("{} ranks do not fit: the hosts' max_slots allow {}", count, mapped.size()));
      mapped.insert(mapped.end(), more.begin(), more.end());
    }
    for (const host_index host : ranked(std::move(mapped)))
      ranks.push_back({static_cast<std::int32_t>(ranks.size()), host, program});
  }

  [[nodiscard]] std::int32_t slots() const {
    return std::min<std::int64_t>(std::reduce(capacity_.begin(), capacity_.end()), protocol::max_world_size);
  }

  std::vector<protocol::rank_placement> ranks;

private:
  [[nodiscard]] bool is_round_robin() const { return policy_.map_by != mapping::slot; }

  void note_limits(const host_list& entries) {
    limits_.clear();
    for (const auto& entry : entries) {
      if (entry.max_slots) limits_[indices_.at(entry.name)] += *entry.max_slots;
    }
  }

  [[nodiscard]] std::vector<block> blocks_of(const host_list& entries) const {
    std::vector<block> blocks;
    for (const auto& entry : entries) {
      const host_index host = indices_.at(entry.name);
      blocks.push_back({host, hosts_[host].slots_under(policy_, entry.slots)});
    }
    if (policy_.per_host == 0 && policy_.per_part == 0 && policy_.cores_each == 1 && !is_round_robin())
      return blocks;
    blocks = merged(blocks);
    for (auto& [host, slots] : blocks)
      slots = hosts_[host].slots_under(policy_, std::min<std::int64_t>(slots, protocol::max_world_size));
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
      owed -=
          blocks.emplace_back(block{host, std::min<std::int64_t>(hosts_[host].slots_under(policy_), owed)})
              .slots;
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

  [[nodiscard]] std::vector<block> within_limits(std::vector<block> blocks) const {
    std::map<host_index, std::int64_t> added;
    for (auto& [host, slots] : blocks) {
      if (!limits_.contains(host)) continue;
      slots = std::min(slots, std::max<std::int64_t>(limits_.at(host) - load_[host] - added[host], 0));
      added[host] += slots;
    }
    return blocks;
  }

  /// One more round, once all slots are taken.
  [[nodiscard]] std::vector<block> overflow(std::vector<block> blocks) const {
    for (auto& each : blocks) each.slots = is_round_robin() ? 1 : each.slots;
    return blocks;
  }

  /// The hosts of up to `count` ranks. In its turn under `span`, a host gets a rank for each `part`.
  [[nodiscard]] std::vector<host_index> deal(std::vector<block> blocks, std::int64_t count, mapping order,
                                             extent part) const {
    std::vector<host_index> dealt;
    while (!blocks.empty() && std::ssize(dealt) < count) {
      for (auto& [host, slots] : blocks) {
        const std::int64_t turn = order == mapping::slot ? slots
                                  : order == mapping::node
                                      ? 1
                                      : std::max<std::int64_t>(count_parts(hosts_[host], policy_, part), 1);
        const std::int64_t given = std::min({turn, slots, count - std::ssize(dealt)});
        dealt.insert(dealt.end(), given, host);
        slots -= given;
      }
      std::erase_if(blocks, [](const block& each) { return each.slots == 0; });
    }
    return dealt;
  }

  std::vector<host_index> take(const std::vector<block>& blocks, std::int64_t count) {
    auto taken = deal(blocks, count, policy_.map_by, policy_.map_to.value_or(extent{}));
    for (const host_index host : taken) ++load_[host];
    return taken;
  }

  /// Each host keeps its number of ranks.
  [[nodiscard]] std::vector<host_index> ranked(std::vector<host_index> mapped) const {
    const auto& [order, part] = policy_.ranking;
    if (!order) return mapped;
    std::vector<block> blocks;
    blocks.reserve(mapped.size());
    for (const host_index host : mapped) blocks.push_back({host, 1});
    return deal(merged(blocks), std::ssize(mapped), *order, {part.value_or(hardware::core)});
  }

  const placement_policy& policy_;
  const std::vector<host_view>& hosts_;
  std::map<std::string, host_index> indices_;
  std::vector<std::int64_t> load_, capacity_;
  std::map<host_index, std::int64_t> limits_;
};

/// Only for the first placement. After the loss of a host, going on matters more.
void refuse_overload(std::size_t ranks, const host_view& host, const placement_policy& policy) {
  if (policy.binding.may_overload || ranks == 0) return;
  if (const std::size_t room = room_on(host, policy); ranks > room) {
    throw std::invalid_argument(fmt::format(
        "cannot give {} {} {}{} each on {}, where there is room for {} (--oversubscribe lets them share)",
        ranks == 1 ? "1 rank" : fmt::format("{} ranks", ranks), policy.cores_each,
        name_of(policy.processors.unit()), policy.cores_each == 1 ? "" : "s", host.name, room));
  }
}

}  // namespace

std::int32_t host_view::slots_under(const placement_policy& policy,
                                    std::optional<std::int32_t> listed) const {
  const auto for_each = [&](extent part, std::int64_t slots) {
    const std::int64_t parts = std::max<std::int64_t>(count_parts(*this, policy, part), 1);
    return static_cast<std::int32_t>(std::min<std::int64_t>(parts * slots, protocol::max_world_size));
  };
  if (policy.per_host > 0) return policy.per_host;
  if (policy.per_part > 0) return for_each(policy.map_to.value_or(extent{}), policy.per_part);
  if (!listed && policy.default_slots)
    listed = for_each({policy.default_slots->kind}, policy.default_slots->count);
  // A host that is not there has no cores to count.
  if (listed && (policy.cores_each == 1 || processors.cores.empty())) return *listed;
  const std::size_t units = policy.processors.takes_all() && !policy.processors.counts_threads
                                ? processors.cores.size()
                                : count_parts(*this, policy, {policy.processors.unit()});
  const auto usable =
      static_cast<std::int32_t>(std::min<std::size_t>(units, processors.quota.value_or(UINT32_MAX)));
  return std::min(listed.value_or(INT32_MAX), std::max(1, usable / policy.cores_each));
}

void add_hosts(const world_request& request, std::vector<host_view>& hosts) {
  std::set<std::string> known;
  for (const auto& host : hosts) known.insert(host.name);
  for (const auto& program : request.programs) {
    for (const auto& entry : program.hosts) {
      // A host may have several entries, so `note_slots` counts its slots.
      if (known.insert(entry.name).second) hosts.emplace_back(host_view::of(entry)).slots.reset();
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
    refuse_overload(by_host[host].size(), hosts[host], request.policy);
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
