#include "model/group.hpp"

#include "model/error.hpp"

#include <algorithm>
#include <bit>

namespace troupe {
namespace {

std::size_t hash_of(process_id id) { return scramble(static_cast<std::uint64_t>(id)); }

void append_members(std::vector<process_id>& into, const group& from, const group& other, bool in_other) {
  for (const process_id member : from.members())
    if (other.contains(member) == in_other) into.push_back(member);
}

void check_rank(const group& whole, std::int64_t rank) {
  if (rank < 0 || rank >= whole.size())
    fail(error_class::rank, "rank {} is not in a group of {}", rank, whole.size());
}

std::vector<bool> mark_distinct(const group& whole, std::span<const int> ranks) {
  std::vector<bool> marked(whole.size());
  for (const int rank : ranks) {
    check_rank(whole, rank);
    if (marked[rank]) fail(error_class::rank, "rank {} is given twice", rank);
    marked[rank] = true;
  }
  return marked;
}

ref<const group> derived_from(const group& parent, std::vector<process_id> members) {
  ref<const group> result = make_ref<group>(std::move(members));
  result->origin = parent.origin;
  return result;
}

}  // namespace

group::group(std::vector<process_id> members) : members_(std::move(members)) {}

void group::build_index() const {
  index_.resize(std::bit_ceil(2 * members_.size() + 1));
  const std::size_t mask = index_.size() - 1;
  for (int rank = 0; rank < size(); ++rank) {
    std::size_t slot = hash_of(members_[rank]) & mask;
    while (index_[slot] != 0) slot = (slot + 1) & mask;
    index_[slot] = rank + 1;
  }
}

std::optional<int> group::rank_of(process_id id) const {
  if (index_.empty()) build_index();
  const std::size_t mask = index_.size() - 1;
  for (std::size_t slot = hash_of(id) & mask; index_[slot] != 0; slot = (slot + 1) & mask)
    if (members_[index_[slot] - 1] == id) return index_[slot] - 1;
  return std::nullopt;
}

likeness compare(const group& left, const group& right) {
  if (left.members() == right.members()) return likeness::identical;
  const bool same_set =
      left.size() == right.size() &&
      std::ranges::all_of(left.members(), [&](process_id id) { return right.contains(id); });
  return same_set ? likeness::similar : likeness::unequal;
}

ref<const group> union_of(const group& left, const group& right) {
  std::vector<process_id> members = left.members();
  append_members(members, right, left, false);
  return derived_from(left, std::move(members));
}

ref<const group> intersection_of(const group& left, const group& right) {
  std::vector<process_id> members;
  append_members(members, left, right, true);
  return derived_from(left, std::move(members));
}

ref<const group> difference_of(const group& left, const group& right) {
  std::vector<process_id> members;
  append_members(members, left, right, false);
  return derived_from(left, std::move(members));
}

ref<const group> including(const group& whole, std::span<const int> ranks) {
  mark_distinct(whole, ranks);
  std::vector<process_id> members;
  members.reserve(ranks.size());
  for (const int rank : ranks) members.push_back(whole[rank]);
  return derived_from(whole, std::move(members));
}

ref<const group> excluding(const group& whole, std::span<const int> ranks) {
  const std::vector<bool> excluded = mark_distinct(whole, ranks);
  std::vector<process_id> members;
  for (int rank = 0; rank < whole.size(); ++rank)
    if (!excluded[rank]) members.push_back(whole[rank]);
  return derived_from(whole, std::move(members));
}

std::vector<int> ranks_in(const group& whole, std::span<const rank_range> ranges) {
  std::vector<int> ranks;
  for (const auto& [first, last, stride] : ranges) {
    if (stride == 0 || (stride > 0 ? first > last : first < last))
      fail(error_class::arg, "a stride of {} does not lead from rank {} to rank {}", stride, first, last);
    for (std::int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride) {
      check_rank(whole, rank);
      ranks.push_back(static_cast<int>(rank));
    }
    if (std::ssize(ranks) > whole.size()) break;  // Some rank is there twice, and will be named below.
  }
  mark_distinct(whole, ranks);
  return ranks;
}

}  // namespace troupe
