#include "actors/collective/algorithms/host_layout.hpp"

#include <algorithm>
#include <unordered_map>

namespace troupe {

host_layout::host_layout(const communicator& comm) {
  const std::vector<process_id>& everyone = comm.everyone()->members();
  if (std::ranges::all_of(everyone, [&](process_id id) { return node_of(id) == node_of(everyone[0]); }))
    return;
  std::unordered_map<std::uint64_t, int> hosts;
  for (int position = 0; position < std::ssize(everyone); ++position) {
    const auto [entry, is_new] = hosts.try_emplace(node_of(everyone[position]), host_count());
    const int host = entry->second;
    if (is_new) {
      leaders_.push_back(position);
      members_.emplace_back();
    }
    keeps_order_ &= host == host_count() - 1;
    locations_.push_back({host, static_cast<int>(members_[host].size())});
    members_[host].push_back(position);
  }
}

const host_layout* host_layout::of(communicator& comm) {
  if (!comm.hosts) comm.hosts = std::make_shared<host_layout>(comm);
  const int count = comm.hosts->host_count();
  return count > 1 && count < comm.everyone()->size() ? comm.hosts.get() : nullptr;
}

host_layout::levels::levels(const host_layout& layout, const team& everyone, int root)
    : same_host(everyone), leaders(everyone), root(layout.locations_[root].host) {
  const location own = layout.locations_[everyone.rank()], roots = layout.locations_[root];
  same_host = everyone.part(layout.members_on(own.host), own.rank);
  leader = own.host == roots.host ? roots.rank : 0;
  if (roots.rank != 0 && is_leader()) {
    changed_leaders_ = layout.leaders_;
    changed_leaders_[roots.host] = root;
  }
  leaders = everyone.part(changed_leaders_.empty() ? layout.leaders_ : changed_leaders_, own.host);
}

}  // namespace troupe
