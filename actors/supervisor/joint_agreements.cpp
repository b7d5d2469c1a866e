#include "actors/supervisor/joint_agreements.hpp"

#include <algorithm>

namespace troupe::supervisor {

void joint_agreements::add(std::uint32_t job, protocol::joint_ballot part) {
  auto& [sum, jobs_heard] = open_[{part.part.context, part.part.round}];
  if (jobs_heard.empty()) {
    sum = std::move(part);
  } else {
    fold_into(sum.part, part.part);
    sum.gone.insert(sum.gone.end(), part.gone.begin(), part.gone.end());
  }
  jobs_heard.insert(job);
}

std::vector<joint_agreements::verdict> joint_agreements::take_decided(const process_test& is_alive) {
  std::vector<verdict> decided;
  std::erase_if(open_, [&](const auto& entry) {
    const tally& count = entry.second;
    const auto is_awaited = [&](process_id id) {
      return !count.jobs_heard.contains(job_of(id)) && is_alive(id);
    };
    if (std::ranges::any_of(count.sum.part.members, is_awaited)) return false;
    const std::set gone(count.sum.gone.begin(), count.sum.gone.end());
    if (count.jobs_heard.contains(own_job_)) {
      decided.push_back({count.sum.part.contributors,
                         decide(count.sum.part, [&](process_id id) { return gone.contains(id); })});
    }
    return true;
  });
  return decided;
}

}  // namespace troupe::supervisor
