#include "actors/collective/board.hpp"

#include <bit>

#include "actors/rank/rank_actor.hpp"
#include "os/processor.hpp"
#include "transport/host/wake.hpp"

namespace troupe {
namespace {

constexpr int most_boards = 16;
constinit int boards_mapped = 0;

template <class Visitor>
void for_each_member(std::uint64_t members, Visitor visit) {
  for (; members != 0; members &= members - 1) visit(std::countr_zero(members));
}

}  // namespace

std::size_t board::size_for(int members) { return members * sizeof(part) + os::cache_line; }
bool board::has_room_for_another() { return boards_mapped < most_boards; }

board::board(os::mapping memory, communicator& comm, std::span<const int> positions, int rank)
    : memory_(std::move(memory)),
      parts_(&memory_.as<part>()),
      sleepers_(*reinterpret_cast<std::atomic<std::uint64_t>*>(parts_ + positions.size())),
      comm_(comm),
      positions_(positions),
      rank_(rank),
      everyone_(~std::uint64_t{0} >> (most_members - positions.size())) {
  ++boards_mapped;
}

board::~board() { --boards_mapped; }

std::byte* board::place_of(int member, std::size_t size) const {
  part& own = parts_[member];
  if (size <= sizeof header::short_post) return header_of(member).short_post.data();
  return size <= own.medium_posts[0].size() ? own.medium_posts[round_ % own.medium_posts.size()].data()
                                            : own.long_posts[round_ % own.long_posts.size()].data();
}

void board::want_room(std::size_t size) {
  const part& own = parts_[rank_];
  const std::uint64_t places = size <= sizeof header::short_post    ? own.headers.size()
                               : size <= own.medium_posts[0].size() ? own.medium_posts.size()
                                                                    : own.long_posts.size();
  if (round_ <= finished_by_all_ + places) return;
  needed_round_ = round_ - places;
  missing_ = everyone_ & ~bit_of(rank_);
}

bool board::is_ready() {
  for_each_member(missing_, [&](int member) {
    const header& posted = header_of(member);
    if (needed_round_ != 0 ? parts_[member].rounds_finished.load(std::memory_order_acquire) >= needed_round_
                           : posted.round.load(std::memory_order_acquire) == round_ && posted.tag == tag_)
      missing_ &= ~bit_of(member);
  });
  if (missing_ != 0) return false;
  if (std::exchange(needed_round_, 0) != 0) {
    finished_by_all_ = round_ - 1;
    for_each_member(everyone_, [&](int member) {
      finished_by_all_ =
          std::min(finished_by_all_, parts_[member].rounds_finished.load(std::memory_order_acquire));
    });
  }
  return true;
}

bool board::is_ready_or_enlist() {
  if (is_ready()) return true;
  if (comm_.owner().page().sleep.load(std::memory_order_relaxed) == shm::awake) return false;
  sleepers_ |= bit_of(rank_);
  os::full_fence();
  return is_ready();
}

std::vector<std::int32_t> board::awaited() const {
  std::vector<std::int32_t> positions;
  for_each_member(missing_, [&](int member) { positions.push_back(positions_[member]); });
  return positions;
}

void board::post(std::size_t size, bool is_last) {
  header& own = header_of(rank_);
  own.tag = tag_;
  own.size = size;
  own.is_last = is_last;
  own.round.store(round_, std::memory_order_release);
  wake_sleepers();
}

void board::end_round() {
  parts_[rank_].rounds_finished.store(round_, std::memory_order_release);
  wake_sleepers();
}

/// If this member dies halfway, the notice of its death wakes the rest.
void board::wake_sleepers() {
  os::full_fence();
  for_each_member(sleepers_.load(std::memory_order_relaxed), [&](int member) {
    peer& sleeper = comm_.peer_at(positions_[member]);
    sleepers_ &= ~bit_of(member);
    if (!sleeper.has_ended()) shm::wake(sleeper.id(), sleeper.page());
  });
}

}  // namespace troupe
