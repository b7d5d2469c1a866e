#include "transport/shm/cma_copier.hpp"

#include <algorithm>

#include "os/memory/memory_checkers.hpp"

namespace troupe::shm {
namespace {

/// Below this a system call costs more than the second processor saves.
constexpr std::size_t smallest_piece = 16 << 10;
/// Bounds how long a copy can delay a revocation, or other messages.
constexpr std::size_t usual_largest_piece = 1 << 20;
constexpr std::size_t most_pieces = 1 << 14;
constexpr std::size_t pieces_pulled_alone = 2;
constexpr std::size_t page = 4096;

struct byte_range {
  std::size_t begin, end;
};

/// How both sides cut up a transfer.
class pieces {
public:
  explicit pieces(std::size_t total) : total_(total) {
    const std::size_t half = std::clamp((total + 1) / 2, smallest_piece, usual_largest_piece);
    size_ = (std::max(half, total / most_pieces) + page - 1) / page * page;
  }
  [[nodiscard]] std::size_t count() const { return (total_ + size_ - 1) / size_; }
  [[nodiscard]] std::size_t offset(std::size_t piece) const { return std::min(piece * size_, total_); }
  [[nodiscard]] std::size_t size(std::size_t piece) const { return std::min(size_, total_ - offset(piece)); }
  [[nodiscard]] bool are_all_claimed(copy_state state) const {
    return std::size_t{state.pulled} + state.pushed == count();
  }

private:
  std::size_t total_, size_;
};

bool is_live(copy_state state, const exposed_buffer& exposed) {
  return state.generation == exposed.generation && !state.stopped;
}

/// Applies `change` unless it declines, and gives the new state.
template <class Change>
std::optional<copy_state> update(copy_slot& slot, Change change) {
  for (copy_state before = slot.state;;) {
    copy_state after = before;
    if (!change(after)) return std::nullopt;
    if (slot.state.compare_exchange_weak(before, after)) return after;
  }
}

/// Empty if nothing is left.
byte_range claim_front(copy_slot& slot, const exposed_buffer& exposed, const pieces& cut, std::size_t most) {
  std::size_t first = 0;
  const auto claimed = update(slot, [&](copy_state& state) {
    if (!is_live(state, exposed) || cut.are_all_claimed(state)) return false;
    first = state.pulled;
    state.pulled = std::min(first + most, cut.count() - state.pushed);
    return true;
  });
  return claimed ? byte_range{cut.offset(first), cut.offset(claimed->pulled)} : byte_range{};
}

}  // namespace

std::optional<exposed_buffer> cma_copier::expose(std::span<const std::byte> source) {
  if (free_slots_.empty()) {
    if (slots_used_ == slot_count) return std::nullopt;
    free_slots_.push_back(slots_used_++);
  }
  const std::uint32_t slot = free_slots_.back();
  free_slots_.pop_back();
  huge_pages_.note_copy(source);
  return exposed_buffer{reinterpret_cast<std::uint64_t>(source.data()), slot,
                        static_cast<std::uint32_t>(outgoing_[slot].state.load().generation)};
}

void cma_copier::push(const exposed_buffer& exposed, std::uint64_t destination, std::size_t size) {
  const pieces cut(size);
  copy_slot& slot = outgoing_[exposed.slot];
  const auto claim = [&](copy_state& state) {
    if (!may_write_ || !is_live(state, exposed) || cut.are_all_claimed(state)) return false;
    ++state.pushed;
    state.pushing = 1;
    return true;
  };
  while (const auto claimed = update(slot, claim)) {
    const std::size_t piece = cut.count() - claimed->pushed;
    const auto* source = reinterpret_cast<const std::byte*>(exposed.address) + cut.offset(piece);
    const copy_result result = peer_.write(destination + cut.offset(piece), {source, cut.size(piece)});
    // A piece that failed is left to the receiver, which can say why.
    update(slot, [&](copy_state& state) {
      if (result != copy_result::copied) --state.pushed;
      state.pushing = 0;
      return true;
    });
    wake_peer_();
    if (result == copy_result::denied) may_write_ = false;
    if (result != copy_result::copied) return;
  }
}

void cma_copier::reclaim(const exposed_buffer& exposed, bool /*is_released*/) {
  // It need only come before the program's next write to the buffer, so the cache miss is not waited for.
  outgoing_[exposed.slot].state.store({.generation = exposed.generation + 1U}, std::memory_order_relaxed);
  std::atomic_thread_fence(std::memory_order_release);
  free_slots_.push_back(exposed.slot);
}

readability cma_copier::probe(const exposed_buffer& exposed, std::size_t size) {
  if (peer_.is_self() || peer_.mapped(exposed.address, size) != nullptr) return readability::direct;
  if (!may_read_) {
    std::byte sample{};
    may_read_ = peer_.read(exposed.address, {&sample, 1}) != copy_result::denied;
  }
  return *may_read_ ? readability::by_kernel : readability::denied;
}

bool cma_copier::is_worth_sharing(std::size_t size) const {
  // A peer that is taking a message from us has no time to spare.
  return !peer_.is_self() && size > smallest_piece && free_slots_.size() == slots_used_;
}

/// Bytes are good only if the sender kept its buffer exposed throughout the copy. The fence keeps the copy's
/// loads before this one.
copy_state cma_copier::state_after_reading(const exposed_buffer& exposed) const {
  std::atomic_thread_fence(std::memory_order_acquire);
  return incoming_[exposed.slot].state;
}

pull_result cma_copier::pull(const exposed_buffer& exposed, std::span<std::byte> destination,
                             bool is_shared) {
  if (peer_vanished_) return {pull_state::waiting};
  const pieces cut(destination.size());
  copy_slot& slot = incoming_[exposed.slot];
  // What is taken alone and in one go needs no claim, so the slot can travel here during the copy.
  const bool takes_all = !is_shared && cut.count() <= pieces_pulled_alone;
  __builtin_prefetch(&slot);
  const auto [begin, end] = takes_all ? byte_range{0, destination.size()}
                                      : claim_front(slot, exposed, cut, is_shared ? 1 : pieces_pulled_alone);
  const copy_result result =
      begin < end ? peer_.read(exposed.address + begin, destination.subspan(begin, end - begin))
                  : copy_result::copied;

  const copy_state state = state_after_reading(exposed);
  if (state.generation != exposed.generation) return {pull_state::withdrawn};
  peer_vanished_ = result == copy_result::vanished;
  if (peer_vanished_) return {pull_state::waiting};
  if (result != copy_result::copied) return {pull_state::faulted};
  if (!takes_all && !cut.are_all_claimed(state)) return {pull_state::copying, end - begin};
  if (state.pushing) return {pull_state::waiting, end - begin};
  if (state.pushed > 0) {
    os::count_as_initialised(destination.data(), destination.size());
    huge_pages_.note_copy(destination);
  }
  return {pull_state::complete, end - begin};
}

bool cma_copier::read_ahead(const exposed_buffer& exposed, std::size_t offset, std::span<std::byte> into) {
  const auto is_exposed = [&] { return state_after_reading(exposed).generation == exposed.generation; };
  return is_exposed() && peer_.read(exposed.address + offset, into) == copy_result::copied && is_exposed();
}

bool cma_copier::stop(const exposed_buffer& exposed) {
  const auto stopped = update(incoming_[exposed.slot], [&](copy_state& state) {
    state.stopped = 1;
    return state.generation == exposed.generation;
  });
  return !stopped || !stopped->pushing;
}

}  // namespace troupe::shm
