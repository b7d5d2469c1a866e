// The failures that a rank has heard of, for the communicators that it makes later. Their order is the same
// at all ranks of a host, and agreements rely on that, so each id stays. A testament is far larger, and goes.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "actors/protocol/rank_messages.hpp"

namespace troupe {

class death_roll {
public:
  [[nodiscard]] std::span<const process_id> in_order() const { return order_; }
  [[nodiscard]] protocol::down notice_of(process_id id) const;

  /// A testament can speak of a communicator that this rank has yet to make. That one comes from another
  /// that they share, or else from a spawn or the like that is under way. So the latest testaments stay, and
  /// those of whoever `is_partner`.
  void add(const protocol::down& notice, const std::function<bool(process_id)>& is_partner);

private:
  static constexpr std::size_t latest_kept = 32;

  struct estate {
    std::size_t place;  ///< in the order
    testament left;
  };

  std::vector<process_id> order_;
  std::unordered_map<process_id, estate> estates_;
  std::size_t next_clearing_ = 2 * latest_kept;
};

}  // namespace troupe
