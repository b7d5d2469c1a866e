#include "actors/spawner/placement/relocation.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "actors/spawner/placement/binding.hpp"

namespace troupe::spawner {

void relocate(placement& where, const std::vector<process_id>& originals, const std::vector<host_view>& hosts,
              const placement_policy& policy) {
  using group = std::vector<protocol::rank_placement*>;
  std::map<protocol::host_index, group> by_host;
  for (protocol::host_index host = 0; host < hosts.size(); ++host) {
    if (hosts[host].takes_ranks()) by_host[host] = {};
  }
  if (by_host.empty()) throw std::invalid_argument("no host is left");

  std::map<std::uint64_t, group> displaced;
  for (protocol::rank_placement& rank : where.ranks) {
    rank.cpus.clear();
    const std::uint64_t together = originals.empty() ? rank.rank : node_of(originals[rank.rank]);
    (by_host.contains(rank.host) ? by_host[rank.host] : displaced[together]).push_back(&rank);
  }
  const auto free_slots = [&](const auto& entry) {
    const host_view& host = hosts[entry.first];
    return host.slots_under(policy) - std::ssize(entry.second);
  };
  for (const auto& [together, ranks] : displaced) {
    auto& [host, residents] = *std::ranges::max_element(by_host, {}, free_slots);
    for (protocol::rank_placement* rank : ranks) residents.emplace_back(rank)->host = host;
  }
  where.oversubscribed = false;
  for (const auto& [host, ranks] : by_host) {
    assign_cpus(ranks, hosts[host], policy);
    where.oversubscribed |= ranks.size() > hosts[host].processors.usable_cpus();
  }
}

void drop_ranks_without_slots(placement& where, const std::vector<host_view>& hosts,
                              const placement_policy& policy) {
  std::map<protocol::host_index, std::int64_t> residents;
  for (const protocol::rank_placement& rank : where.ranks) ++residents[rank.host];
  std::int64_t free_slots = 0;
  for (protocol::host_index index = 0; const host_view& host : hosts) {
    if (host.takes_ranks())
      free_slots += std::max<std::int64_t>(host.slots_under(policy) - residents[index], 0);
    ++index;
  }
  std::vector<protocol::rank_placement> kept;
  for (const protocol::rank_placement& rank : where.ranks) {
    if (hosts[rank.host].loss && free_slots-- <= 0) continue;
    kept.push_back(rank);
    kept.back().rank = static_cast<std::int32_t>(kept.size()) - 1;
  }
  if (!kept.empty()) where.ranks = std::move(kept);
}

}  // namespace troupe::spawner
