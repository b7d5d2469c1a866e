// The single copy of a rendezvous between two processes of a host, by CMA (cross-memory attach). Each
// transfer has one state word beside the sender's ring. Both sides claim pieces, and the receiver stops the
// transfer, by compare-and-swap on it.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "os/memory/huge_pages.hpp"
#include "transport/direct_copier.hpp"
#include "transport/shm/peer_memory.hpp"

namespace troupe::shm {

struct copy_state {
  std::uint64_t generation : 32;
  std::uint64_t pulled : 15;  ///< pieces claimed from the front
  std::uint64_t pushed : 15;  ///< pieces claimed from the back
  std::uint64_t pushing : 1;  ///< the sender is writing to the receiver's buffer
  std::uint64_t stopped : 1;
};

struct alignas(os::cache_line) copy_slot {
  std::atomic<copy_state> state;
};
static_assert(std::atomic<copy_state>::is_always_lock_free);

class cma_copier final : public direct_copier {
public:
  static constexpr std::uint32_t slot_count = 1024;

  cma_copier(peer_memory peer, os::huge_page_advisor& huge_pages, std::function<void()> wake_peer)
      : peer_(std::move(peer)), huge_pages_(huge_pages), wake_peer_(std::move(wake_peer)) {}

  [[nodiscard]] const peer_memory& memory() const { return peer_; }

  void expose_through(copy_slot* slots) { outgoing_ = slots; }
  void read_through(copy_slot* slots) { incoming_ = slots; }

  std::optional<exposed_buffer> expose(std::span<const std::byte> source) override;
  void push(const exposed_buffer& exposed, std::uint64_t destination, std::size_t size) override;
  void reclaim(const exposed_buffer& exposed, bool is_released) override;

  readability probe(const exposed_buffer& exposed, std::size_t size) override;
  [[nodiscard]] bool is_worth_sharing(std::size_t size) const override;
  pull_result pull(const exposed_buffer& exposed, std::span<std::byte> destination, bool is_shared) override;
  bool read_ahead(const exposed_buffer& exposed, std::size_t offset, std::span<std::byte> into) override;
  bool stop(const exposed_buffer& exposed) override;

private:
  [[nodiscard]] copy_state state_after_reading(const exposed_buffer& exposed) const;

  peer_memory peer_;
  os::huge_page_advisor& huge_pages_;
  std::function<void()> wake_peer_;
  copy_slot* outgoing_ = nullptr;
  copy_slot* incoming_ = nullptr;
  std::vector<std::uint32_t> free_slots_;
  std::uint32_t slots_used_ = 0;
  std::optional<bool> may_read_;
  bool may_write_ = true;
  bool peer_vanished_ = false;
};

}  // namespace troupe::shm
