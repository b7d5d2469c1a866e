// A process's page in its host's shared memory, through which its peers, its node supervisor and inspection
// reach it. It exists, as zeros, before the process does.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "model/final_state.hpp"
#include "os/memory/mapping.hpp"
#include "os/memory/memory_file.hpp"
#include "os/process/liveness_mutex.hpp"
#include "transport/host/activity.hpp"

namespace troupe::shm {

/// How many processes may have a ring to one process at a time.
inline constexpr std::size_t max_senders = 4096;

enum class mpi_phase : std::uint32_t { unused, active, finalized };

/// How a process waits, and so how it is woken.
enum sleep_mode : std::uint32_t { awake, on_futex, on_sockets };

/// Where the owner's `shared_heap` is. The rest is valid once `size` is not 0.
struct heap_location {
  std::atomic<std::uint64_t> size;
  std::uint64_t base;
  os::memory_file::locator file;

  [[nodiscard]] bool contains(std::uint64_t address, std::size_t bytes) const {
    const std::uint64_t known = size.load(std::memory_order_acquire);
    return bytes <= known && address - base <= known - bytes;
  }
};

/// For the window accesses that the owner offers to their target: see rma/local/offers.hpp.
struct offer_box {
  static constexpr std::size_t capacity = 64 << 10;

  struct alignas(8) receipt {
    std::uint32_t offer, bytes_executed;
  };

  /// The number of the latest offer. Only the owner uses it.
  alignas(os::cache_line) std::uint32_t latest;
  /// The number of the latest offer that has been taken or withdrawn.
  alignas(os::cache_line) std::atomic<std::uint32_t> settled;
  alignas(os::cache_line) std::atomic<receipt> answered;
  std::array<std::byte, capacity> fetched;
};

struct process_page {
  // Written by peers and the node supervisor, to notify the owner.
  alignas(os::cache_line) std::atomic<std::uint32_t> sleep;
  /// Set by the node supervisor when it has written to the owner's link.
  std::atomic<std::uint32_t> mail;
  /// Bit n is set if `doorbells[n]` has a bit set.
  std::atomic<std::uint64_t> doorbell_summary;
  /// One bit for each entry of `senders`, set when a ring that the owner does not poll has a new record.
  std::array<std::atomic<std::uint64_t>, max_senders / 64> doorbells;

  // Written by the node supervisor.
  /// 0 until the process attaches, and again from before it is reaped.
  alignas(os::cache_line) std::atomic<std::int32_t> pid;

  // Seldom written, by the owner.
  std::atomic<bool> is_finalizing, is_dormant;
  /// It is in a PID namespace of its own, where the `pid` of a page names no process, or the wrong one.
  std::atomic<bool> has_own_pids;
  /// How many of `votes` it has ever needed at once.
  std::atomic<std::uint16_t> voting_slots_used;
  /// Held once the owner handles errors. The kernel releases it before it frees the process's memory, which
  /// takes 0.15 s for each GiB, so the node supervisor sees a death that much sooner.
  os::liveness_mutex liveness;
  alignas(os::cache_line) heap_location heap;

  // Written by the owner. The node supervisor reads these when the owner ends.
  alignas(os::cache_line) std::atomic<mpi_phase> phase;
  /// The pid that the owner is copying to or from by CMA, which must not be reaped and reused meanwhile.
  std::atomic<std::int32_t> copying_with;
  activity done;
  struct collective_count_slot {
    std::atomic<context_id> context;
    std::atomic<std::uint64_t> collectives;
  };
  std::array<collective_count_slot, 32> collective_counts;
  /// How many agreements it has begun, on the latest communicators to have any. Only inspection reads them.
  std::array<collective_count_slot, 8> agreement_counts;

  /// A sender claims an entry by compare-and-swap, and with it the ring of that number.
  alignas(os::cache_line) std::array<std::atomic<process_id>, max_senders> senders;

  /// The owner's votes in agreements on this host.
  struct vote_slot {
    std::atomic<context_id> agreement;
    std::atomic<std::uint32_t> flag;
    /// Whether the owner still needs the others' votes.
    std::atomic<bool> is_counting;
    std::atomic<member_mask> failures_known, failures_acknowledged;

    [[nodiscard]] vote content() const { return {flag, failures_known, failures_acknowledged}; }
  };
  std::array<vote_slot, 4096> votes;

  offer_box offers;

  [[nodiscard]] final_state read_final_state() const {
    final_state result;
    for (const auto& slot : collective_counts) {
      if (slot.collectives > 0) result.finished.push_back({slot.context, slot.collectives});
    }
    for (std::size_t slot = 0; slot < voting_slots_used; ++slot)
      result.votes.push_back({votes[slot].agreement, votes[slot].content()});
    return result;
  }
};

}  // namespace troupe::shm
