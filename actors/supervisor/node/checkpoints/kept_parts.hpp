// The memory in which a host's ranks have their parts of troupe_heal's checkpoints. It is held here so that
// it outlives them.
#pragma once

#include <map>

#include "protocol/messages/tree_messages.hpp"

namespace troupe::supervisor {

class kept_parts {
public:
  void keep(const protocol::keep_parts& order) { by_rank_[order.rank] = order.files; }
  [[nodiscard]] const std::vector<protocol::passed_fd>& of(std::int32_t rank) { return by_rank_[rank]; }

  /// A job that goes on smaller has other ranks here. They inherit what the others held.
  void hand_over_to(const std::vector<protocol::rank_placement>& ranks) {
    auto before = std::exchange(by_rank_, {});
    if (before.empty()) return;
    for (const protocol::rank_placement& each : ranks) by_rank_.insert(before.extract(each.rank));
    for (std::size_t turn = 0; const auto& [rank, files] : before) {
      auto& heir = by_rank_[ranks[turn++ % ranks.size()].rank];
      heir.insert(heir.end(), files.begin(), files.end());
    }
  }

private:
  std::map<std::int32_t, std::vector<protocol::passed_fd>> by_rank_;
};

}  // namespace troupe::supervisor
