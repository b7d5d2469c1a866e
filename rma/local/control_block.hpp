// What a member of a window shares with the members on its host, besides its data. It starts as zeros.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "os/memory/mapping.hpp"
#include "rma/local/rank_set.hpp"

namespace troupe::rma {

/// A rank plus one, or 0 for nobody.
using holder_word = std::atomic<std::uint32_t>;
constexpr std::uint32_t as_holder(int rank) { return static_cast<std::uint32_t>(rank) + 1; }
constexpr int rank_of_holder(std::uint32_t holder) { return static_cast<int>(holder) - 1; }

/// The address and length of the owner's `region_log`.
struct region_log_header {
  struct version {
    std::uint32_t generation, length;
    bool operator==(const version&) const = default;
  };

  std::atomic<version> latest;
  /// Of the even and the odd generation.
  std::array<std::atomic<std::uint64_t>, 2> addresses;
};

struct control_words {
  static constexpr unsigned counts_per_line = os::cache_line / sizeof(std::uint64_t);

  alignas(os::cache_line) holder_word token;
  /// The owner has freed the window without waiting for the others.
  std::atomic<bool> is_closed;
  /// Like `is_closed`, but not set after a revocation, since the others must then report the revocation.
  std::atomic<bool> has_left;
  region_log_header regions;

  alignas(os::cache_line) holder_word updater;
  /// How many fences some of the members have entered: see `window_members::fences_of`.
  alignas(os::cache_line) std::array<std::atomic<std::uint64_t>, counts_per_line> fences;
  /// The member whose own memory, which is not the window's file, the owner is reading or writing.
  alignas(os::cache_line) holder_word copy_target;
  /// The member on whose memory the owner is doing a hardware atomic, without the update lock.
  holder_word atomic_target;
  /// The origin whose offer the owner is carrying out.
  holder_word served_origin;
};

/// A view of the words and of the sets after them, whose length depends on the size of the window.
class control_block {
public:
  control_block() = default;
  control_block(std::byte* place, int ranks)
      : words_(reinterpret_cast<control_words*>(place)), set_words_(words_for(ranks)) {}

  static std::size_t size_for(int ranks) {
    return sizeof(control_words) + set_count * stride_of(words_for(ranks)) * sizeof(rank_set::word);
  }

  void clear(int ranks) const { std::memset(static_cast<void*>(words_), 0, size_for(ranks)); }

  explicit operator bool() const { return words_ != nullptr; }
  control_words* operator->() const { return words_; }

  [[nodiscard]] rank_set readers() const { return set(0); }
  [[nodiscard]] rank_set token_queue() const { return set(1); }
  /// Members that are gone, and whose commands the owner no longer executes.
  [[nodiscard]] rank_set dropped_origins() const { return set(2); }
  [[nodiscard]] rank_set update_sleepers() const { return set(3); }
  /// Used in the block of rank 0 alone.
  [[nodiscard]] rank_set fence_sleepers() const { return set(4); }
  /// Targets that have posted for the owner, and origins that have completed at it.
  [[nodiscard]] rank_set posted() const { return set(5); }
  [[nodiscard]] rank_set completed() const { return set(6); }
  /// Members that have ever had the owner as their `atomic_target`.
  [[nodiscard]] rank_set atomic_users() const { return set(7); }
  /// Origins that have withdrawn an offer which the owner has yet to see.
  [[nodiscard]] rank_set stale_offers() const { return set(8); }

private:
  static constexpr std::size_t set_count = 9;
  static constexpr std::size_t words_per_line = os::cache_line / sizeof(rank_set::word);

  static std::size_t words_for(int ranks) { return (ranks + rank_set::word_bits - 1) / rank_set::word_bits; }
  static std::size_t stride_of(std::size_t words) { return (words + words_per_line - 1) & -words_per_line; }

  [[nodiscard]] rank_set set(std::size_t index) const {
    return rank_set(
        {reinterpret_cast<rank_set::word*>(words_ + 1) + index * stride_of(set_words_), set_words_});
  }

  control_words* words_ = nullptr;
  std::size_t set_words_ = 0;
};

}  // namespace troupe::rma
