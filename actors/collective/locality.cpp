#include "actors/collective/locality.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "actors/rank/rank_actor.hpp"

namespace troupe {
namespace {

/// Empty unless all are bound within one each. A rank knows that of its own world alone, so members from
/// several worlds all find none.
std::vector<std::uint64_t> numa_nodes_of(const communicator& comm, std::span<const int> positions) {
  const auto& known = comm.owner().welcome().numa_nodes;
  std::vector<std::uint64_t> nodes;
  for (const int position : positions) {
    const auto found =
        std::ranges::lower_bound(known, (*comm.everyone())[position], {}, &protocol::numa_binding::process);
    if (found == known.end() || found->process != (*comm.everyone())[position]) return {};
    nodes.push_back(found->node);
  }
  return nodes;
}

}  // namespace

locality& locality::make(communicator& comm) {
  std::vector<int> everyone(comm.everyone()->size());
  std::iota(everyone.begin(), everyone.end(), 0);
  comm.placement = std::make_shared<locality>(comm, std::move(everyone), comm.position());
  return *comm.placement;
}

locality::locality(communicator& comm, std::vector<int> positions, int rank)
    : positions_(std::move(positions)) {
  std::vector<std::uint64_t> hosts;
  hosts.reserve(positions_.size());
  for (const int position : positions_) hosts.push_back(node_of((*comm.everyone())[position]));
  if (std::ranges::count(hosts, hosts[0]) < std::ssize(hosts)) {
    if (split(comm, hosts, rank)) facts_ |= on_several_hosts;
    return;
  }
  if (std::ssize(positions_) >= board::least_members && std::ssize(positions_) <= board::most_members)
    facts_ |= fits_a_board;
  if (split(comm, numa_nodes_of(comm, positions_), rank)) facts_ |= on_several_numa_nodes;
}

bool locality::split(communicator& comm, const std::vector<std::uint64_t>& keys, int rank) {
  std::unordered_map<std::uint64_t, int> numbers;
  for (const std::uint64_t key : keys) numbers.try_emplace(key, static_cast<int>(numbers.size()));
  if (numbers.size() < 2 || numbers.size() == keys.size()) return false;

  groups_.resize(numbers.size());
  for (int member = 0; member < std::ssize(keys); ++member) {
    const int group = numbers[keys[member]];
    if (groups_[group].empty()) leaders_.push_back(positions_[member]);
    locations_.push_back({group, static_cast<int>(groups_[group].size())});
    groups_[group].push_back(member);
  }
  facts_ |= has_groups | (std::ranges::is_sorted(locations_, {}, &location::group) ? groups_keep_order : 0);

  std::vector<int> own;
  for (const int member : groups_[locations_[rank].group]) own.push_back(positions_[member]);
  own_group_ = std::make_unique<locality>(comm, std::move(own), locations_[rank].rank);
  return true;
}

bool locality::is_board_due(int collective_tag) {
  if ((facts_ & fits_a_board) == 0 || collectives_before_board_ == 0) return false;
  return std::exchange(last_counted_, collective_tag) != collective_tag && --collectives_before_board_ == 0;
}

}  // namespace troupe
