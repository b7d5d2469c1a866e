#include "actors/supervisor/ballot_box.hpp"

#include <algorithm>

namespace troupe::supervisor {

void fold_into(protocol::ballot& fold, const protocol::ballot& part) {
  fold.contributors.insert(fold.contributors.end(), part.contributors.begin(), part.contributors.end());
  fold.low_flag &= part.low_flag;
  fold.high_flag &= part.high_flag;
  std::erase_if(fold.acknowledged,
                [&](process_id id) { return !std::ranges::binary_search(part.acknowledged, id); });
}

protocol::ballot ballot_of(process_id contributor, protocol::contribution part) {
  const bool low = std::ranges::find(part.members, contributor) - part.members.begin() < part.boundary;
  std::ranges::sort(part.acknowledged);
  return {.context = part.context,
          .round = part.round,
          .members = std::move(part.members),
          .contributors = {contributor},
          .low_flag = low ? part.flag : ~0U,
          .high_flag = low ? ~0U : part.flag,
          .acknowledged = std::move(part.acknowledged)};
}

protocol::decision decide(const protocol::ballot& all, const process_test& has_failed) {
  protocol::decision result{all.context, all.round, all.low_flag, all.high_flag, {}, {}, true};
  auto contributors = all.contributors;
  std::ranges::sort(contributors);
  for (const process_id member : all.members) {
    const bool absent = !std::ranges::binary_search(contributors, member);
    if (absent) result.absent.push_back(member);
    if (absent || has_failed(member)) result.failed.push_back(member);
    if (absent && !std::ranges::binary_search(all.acknowledged, member)) result.acknowledged = false;
  }
  return result;
}

std::optional<protocol::ballot> ballot_box::add(protocol::ballot part, const process_test& expected) {
  const auto [entry, is_new] = open_.try_emplace({part.context, part.round});
  auto& [fold, awaited] = entry->second;
  if (is_new) std::ranges::copy_if(part.members, std::inserter(awaited, awaited.end()), std::cref(expected));
  for (const process_id contributor : part.contributors) awaited.erase(contributor);
  if (is_new) {
    fold = std::move(part);
  } else {
    fold_into(fold, part);
  }
  if (!awaited.empty()) return std::nullopt;
  return std::move(open_.extract(entry).mapped().fold);
}

std::vector<protocol::ballot> ballot_box::excuse(process_id member) {
  std::vector<protocol::ballot> complete;
  for (auto entry = open_.begin(); entry != open_.end();) {
    const auto current = entry++;
    current->second.awaited.erase(member);
    if (current->second.awaited.empty()) complete.push_back(std::move(open_.extract(current).mapped().fold));
  }
  return complete;
}

}  // namespace troupe::supervisor
