#include "transport/shm/shm_channel.hpp"

#include <cstring>

#include "model/error.hpp"
#include "os/processor.hpp"
#include "transport/host/wake.hpp"

namespace troupe::shm {
namespace {

constexpr channel::limits ring_limits{.eager = 16 << 10, .stream = 32 << 10, .opportunistic = 64 << 10};
/// Each needs a ring of the largest size.
constexpr unsigned most_wide_channels = 8;
static_assert(std::max(ring_limits.stream, ring_limits.opportunistic) <= ring_writer::payload_limit);
static_assert(areas.back().end <= ring_space);
static_assert(copy_slots_offset + cma_copier::slot_count * sizeof(copy_slot) <= areas.back().begin);

copy_slot* copy_slots_of(const os::mapping& ring) {
  return reinterpret_cast<copy_slot*>(ring.data() + copy_slots_offset);
}

}  // namespace

shm_channel::shm_channel(local_state& own, process_id peer)
    : channel(ring_limits, false),
      own_(own),
      peer_(peer),
      page_(own.memory.map_page(peer)),
      copier_({own.page, page(), peer == own.self}, own.huge_pages, [this] { wake(); }) {}

/// Two copies of this size cost less than the kernel's one, but more than one from the shared heap.
bool shm_channel::admits_opportunistic(const payload& bytes) {
  if (bytes.data.is_dense() &&
      own_.page.heap.contains(reinterpret_cast<std::uint64_t>(bytes.data.data()), bytes.size))
    return false;
  if (!is_wide_ && own_.wide_channels < most_wide_channels) {
    is_wide_ = true;
    ++own_.wide_channels;
    writer_.populate(areas.back());
  }
  return is_wide_;
}

bool shm_channel::send(const packet_header& header, const payload& bytes) {
  if (bytes.size > ring_limits.eager && header.kind != stream_kind && !admits_opportunistic(bytes))
      [[unlikely]]
    return false;
  if (!writer_.write(header, bytes)) return false;
  if (std::exchange(polls_at_last_send_, own_.polls) == own_.polls) writer_.prepare_for_more();
  // Where readers sleep all the time, a late wake-up would cost more than the fence (see
  // `store_visibility_delay`).
  if (own_.host.is_oversubscribed()) os::full_fence();
  if (!writer_.header().polled.load(std::memory_order_relaxed)) ring_doorbell();
  if (page().sleep.load(std::memory_order_relaxed) != awake) wake();
  return true;
}

std::optional<std::size_t> shm_channel::take_next(const packet_header& wanted, std::span<std::byte> into,
                                                  int most_polls) {
  if (!is_active) return std::nullopt;
  while (!reader_.has_record()) {
    if (--most_polls <= 0 || own_.page.doorbell_summary.load(std::memory_order_relaxed) != 0)
      return std::nullopt;
    os::relax();
  }
  const auto [header, bytes] = reader_.front();
  if (header != wanted || bytes.size() > into.size()) return std::nullopt;
  reader_.pop(bytes.size());
  if (!bytes.empty()) std::memcpy(into.data(), bytes.data(), bytes.size());
  if (reader_.release_room()) wake();
  was_active_lately = true;
  polls_at_last_send_ = own_.polls - 1;  // A send that answers this message is no part of a burst.
  return bytes.size();
}

void shm_channel::wake() { shm::wake(peer_, page()); }

void shm_channel::ring_doorbell() {
  const std::size_t word = *outgoing_ring_ / 64;
  page().doorbells[word] |= std::uint64_t{1} << (*outgoing_ring_ % 64);
  page().doorbell_summary |= std::uint64_t{1} << word;
}

std::size_t shm_channel::claim_ring() const {
  for (std::size_t ring = 0; ring < max_senders; ++ring) {
    process_id nobody{};
    auto& entry = page().senders[ring];
    if (entry == nobody && entry.compare_exchange_strong(nobody, own_.self)) return ring;
  }
  fail(error_class::other, "a process cannot hear from more than {} others of its host", max_senders);
}

void shm_channel::open_outgoing() {
  if (outgoing_ring_) return;
  const std::size_t ring = claim_ring();
  outgoing_ = own_.memory.map_ring(peer_, ring);
  outgoing_ring_ = ring;
  writer_ = ring_writer(outgoing_.data());
  copier_.expose_through(copy_slots_of(outgoing_));
}

void shm_channel::open_incoming(std::size_t ring) {
  incoming_ = own_.memory.map_ring(own_.self, ring);
  incoming_ring_ = ring;
  reader_ = ring_reader(incoming_.data());
  copier_.read_through(copy_slots_of(incoming_));
}

void shm_channel::release() {
  if (std::exchange(is_wide_, false)) --own_.wide_channels;
  // The supervisor has done this too, but a send since then may have brought pages back.
  // Unless this process has been restored on another host, where that place is another's.
  if (node_of(current_id(peer_)) == node_of(current_id(own_.self))) own_.memory.release(peer_);
  if (incoming_ring_) own_.memory.release_ring(own_.self, *incoming_ring_);
}

}  // namespace troupe::shm
