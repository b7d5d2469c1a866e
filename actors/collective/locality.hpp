// Where the members of a team are: which share a host or a NUMA node, and the board of those that share
// memory. A communicator keeps it for all its members, and it keeps that of the caller's own group.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "actors/collective/board.hpp"

namespace troupe {

/// What decides a collective's algorithm, beside sizes.
using facts = unsigned;
inline constexpr facts
    /// The members fall into several groups, of which some has several members.
    has_groups = 1 << 0,
    on_several_hosts = 1 << 1, on_several_numa_nodes = 1 << 2,
    /// Going group by group keeps the order of the ranks.
    groups_keep_order = 1 << 3,
    /// The members are on one host, and neither too few nor too many for a `board`.
    fits_a_board = 1 << 4,
    /// They have one, and the collective is a blocking one.
    has_board = 1 << 5, oversubscribed = 1 << 6,
    // Of the call.
    may_go_group_by_group = 1 << 7, predefined_operation = 1 << 8, equal_blocks = 1 << 9;

class locality {
public:
  struct location {
    int group, rank;
  };

  /// Of the members at those positions of the communicator, among which the caller has that rank.
  locality(communicator& comm, std::vector<int> positions, int rank);
  static locality& of(communicator& comm) { return comm.placement ? *comm.placement : make(comm); }

  [[nodiscard]] facts known_facts() const { return facts_; }
  [[nodiscard]] std::span<const int> positions() const { return positions_; }

  // Groups are in the order of their first members. These require `has_groups`.
  [[nodiscard]] int group_count() const { return static_cast<int>(groups_.size()); }
  /// Their ranks in the team.
  [[nodiscard]] std::span<const int> members_of(int group) const { return groups_[group]; }
  [[nodiscard]] location location_of(int rank) const { return locations_[rank]; }
  /// The position of each group's first member.
  [[nodiscard]] std::span<const int> leaders() const { return leaders_; }
  [[nodiscard]] locality& own_group() const { return *own_group_; }

  /// True just once, in the same blocking collective at all members. Short-lived communicators get no board,
  /// since it costs as much to make as many collectives.
  bool is_board_due(int collective_tag);
  /// Null until then, and if the members could not share one.
  std::unique_ptr<board> shared_board;

private:
  static locality& make(communicator& comm);
  /// False if that gives no `has_groups`.
  bool split(communicator& comm, const std::vector<std::uint64_t>& keys, int rank);

  std::vector<int> positions_;
  facts facts_ = 0;
  std::vector<std::vector<int>> groups_;
  std::vector<location> locations_;
  std::vector<int> leaders_;
  std::unique_ptr<locality> own_group_;
  int last_counted_ = -1, collectives_before_board_ = 12;
};

}  // namespace troupe
