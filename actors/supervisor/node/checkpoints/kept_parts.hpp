// The memory in which a host's ranks have their parts of troupe_heal's checkpoints. It is held here so that
// it outlives them.
#pragma once

#include <map>
#include <span>

#include "protocol/messages/tree_messages.hpp"

namespace troupe::supervisor {

class kept_parts {
public:
  using file_list = std::vector<protocol::passed_fd>;

  void keep(const protocol::keep_parts& order) {
    file_list& next = arriving_[order.rank];
    if (order.is_first) next.clear();
    next.insert(next.end(), order.files.begin(), order.files.end());
    if (order.is_last) by_rank_[order.rank] = std::exchange(next, {});
  }

  [[nodiscard]] file_list answer(protocol::take_parts wanted) {
    const std::span<const protocol::passed_fd> all = by_rank_[wanted.rank];
    const auto rest = all.subspan(std::min<std::size_t>(wanted.first, all.size()));
    const auto piece = rest.first(std::min(rest.size(), protocol::most_parts_in_a_message));
    return {piece.begin(), piece.end()};
  }

  [[nodiscard]] file_list all() const {
    file_list found;
    for (const auto& [rank, files] : by_rank_) found.insert(found.end(), files.begin(), files.end());
    return found;
  }
  /// From a host that is being drained. It belongs to no rank until the next launch.
  void add(protocol::passed_fd file) {
    by_rank_[std::min(by_rank_.empty() ? 0 : by_rank_.begin()->first, 0) - 1] = {std::move(file)};
  }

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
  std::map<std::int32_t, file_list> by_rank_, arriving_;
};

}  // namespace troupe::supervisor
