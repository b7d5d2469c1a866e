#include "actors/rank/death_roll.hpp"

namespace troupe {

std::vector<protocol::down> death_roll::notices_for(const group& members) const {
  std::vector<protocol::down> notices;
  const auto consider = [&](process_id id) {
    if (!dead_.contains(id) || !members.contains(id)) return;
    const auto found = estates_.find(id);
    notices.push_back({id, true, found != estates_.end() ? found->second.left : testament{}});
  };
  // A large job's members outnumber its dead, and a long job's dead outnumber its members.
  if (std::cmp_less(dead_.size(), members.size())) {
    dead_.for_each(consider);
  } else {
    std::ranges::for_each(members.members(), consider);
  }
  return notices;
}

void death_roll::add(const protocol::down& notice, const std::function<bool(process_id)>& is_partner) {
  dead_.insert(notice.process);
  unreported_.insert(notice.process);
  if (notice.left.finished.empty() && notice.left.votes.empty()) return;
  estates_[notice.process] = {dead_.size(), notice.left};
  if (estates_.size() < next_clearing_) return;
  std::erase_if(estates_, [&](const auto& entry) {
    return entry.second.place + latest_kept <= dead_.size() && !is_partner(entry.first);
  });
  next_clearing_ = std::max(2 * latest_kept, estates_.size() * 3 / 2);
}

}  // namespace troupe
