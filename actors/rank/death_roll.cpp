#include "actors/rank/death_roll.hpp"

namespace troupe {

protocol::down death_roll::notice_of(process_id id) const {
  const auto found = estates_.find(id);
  return {id, true, found != estates_.end() ? found->second.left : testament{}};
}

void death_roll::add(const protocol::down& notice, const std::function<bool(process_id)>& is_partner) {
  order_.push_back(notice.process);
  if (notice.left.finished.empty() && notice.left.votes.empty()) return;
  estates_[notice.process] = {order_.size(), notice.left};
  if (estates_.size() < next_clearing_) return;
  std::erase_if(estates_, [&](const auto& entry) {
    return entry.second.place + latest_kept <= order_.size() && !is_partner(entry.first);
  });
  next_clearing_ = std::max(2 * latest_kept, estates_.size() * 3 / 2);
}

}  // namespace troupe
