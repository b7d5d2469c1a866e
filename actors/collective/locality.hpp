// Which members of a communicator share a host, so that data crosses the network once for each host.
#pragma once

#include <span>
#include <vector>

#include "actors/collective/team.hpp"

namespace troupe {

class host_layout {
public:
  explicit host_layout(const communicator& comm);

  /// Null unless the team is a whole communicator, on several hosts, of which some has several members.
  static const host_layout* of(const team& members) {
    return members.size() > 2 && members.is_everyone() ? of(members.comm()) : nullptr;
  }

  /// Hosts are in the order of their first members.
  [[nodiscard]] int host_count() const { return static_cast<int>(leaders_.size()); }
  [[nodiscard]] std::span<const int> members_on(int host) const { return members_[host]; }
  /// Whether going host by host keeps the order of the ranks.
  [[nodiscard]] bool keeps_order() const { return keeps_order_; }

  /// The two levels of a collective. The first member on each host leads it, but `root` leads its own.
  class levels {
  public:
    levels(const host_layout& layout, const team& everyone, int root = 0);
    levels(const levels&) = delete;

    [[nodiscard]] bool is_leader() const { return same_host.rank() == leader; }

  private:
    std::vector<int> changed_leaders_;

  public:
    team same_host;  ///< the members on the caller's host
    int leader;      ///< in `same_host`
    team leaders;    ///< for a leader only
    int root;        ///< in `leaders`
  };

private:
  struct location {
    int host, rank;
  };

  static const host_layout* of(communicator& comm);

  std::vector<std::vector<int>> members_;
  std::vector<int> leaders_;
  std::vector<location> locations_;
  bool keeps_order_ = true;
};

}  // namespace troupe
