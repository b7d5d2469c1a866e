// Memory that the members of a team share on one host, for their blocking collectives.
//
// Time goes in rounds, which all members count alike. In a round a member may post bytes in its own part, and
// all others read them there. So a post is written once however many read it, and nobody forwards it. Each
// word has one writer, and a post becomes visible with its last store, so a member can be killed at any
// instruction. The board lasts while any member maps it, so what a dead member has posted can still be read.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <vector>

#include "actors/rank/communicator.hpp"
#include "os/memory/mapping.hpp"

namespace troupe {

class board {
public:
  /// Between two members a ring is as good. With more, reading every post costs more than a tree.
  static constexpr int least_members = 3, most_members = 64;
  static constexpr std::size_t largest_post = 128 << 10;

  static std::size_t size_for(int members);
  /// A process maps only so many at a time.
  static bool has_room_for_another();

  /// `positions` must outlive it.
  board(os::mapping memory, communicator& comm, std::span<const int> positions, int rank);
  board(const board&) = delete;
  ~board();

  /// `tag` is the collective's. A member that has lost count, in one that failed, finds no post.
  void begin_round(int tag) {
    ++round_;
    tag_ = tag;
    missing_ = needed_round_ = 0;
  }
  void end_round();

  // Each of these says what `is_ready` is to wait for.
  void want_room(std::size_t size);
  void want_post_of(int member) { missing_ = bit_of(member); }
  void want_all_posts() { missing_ = everyone_ & ~bit_of(rank_); }

  bool is_ready();
  /// The same, for a member that may sleep next. The others then wake it.
  bool is_ready_or_enlist();
  /// The positions of those that it waits for.
  [[nodiscard]] std::vector<std::int32_t> awaited() const;

  [[nodiscard]] std::span<std::byte> room(std::size_t size) const { return {place_of(rank_, size), size}; }
  void post(std::size_t size, bool is_last = true);

  [[nodiscard]] std::span<const std::byte> post_of(int member) const {
    const std::size_t size = header_of(member).size;
    return {place_of(member, size), size};
  }
  [[nodiscard]] bool is_last_post_of(int member) const { return header_of(member).is_last != 0; }

private:
  struct alignas(os::cache_line) header {
    std::atomic<std::uint64_t> round;
    std::int32_t tag;
    std::uint32_t size : 31, is_last : 1;
    std::array<std::byte, 48> short_post;
  };

  /// Of each size there are several places, used in turn, so a member can post ahead of its readers.
  struct part {
    alignas(os::cache_line) std::atomic<std::uint64_t> rounds_finished;
    std::array<header, 32> headers;
    alignas(4096) std::array<std::array<std::byte, 16 << 10>, 8> medium_posts;
    std::array<std::array<std::byte, largest_post>, 2> long_posts;
  };

  static std::uint64_t bit_of(int member) { return std::uint64_t{1} << member; }
  [[nodiscard]] header& header_of(int member) const {
    return parts_[member].headers[round_ % parts_[member].headers.size()];
  }
  [[nodiscard]] std::byte* place_of(int member, std::size_t size) const;
  void wake_sleepers();

  os::mapping memory_;
  part* parts_;
  std::atomic<std::uint64_t>& sleepers_;
  communicator& comm_;
  std::span<const int> positions_;
  int rank_, tag_ = 0;
  std::uint64_t everyone_;
  std::uint64_t round_ = 0;
  /// A round that all members are known to have finished.
  std::uint64_t finished_by_all_ = 0;
  /// The members that it waits for: to finish `needed_round_`, or if that is 0, to post.
  std::uint64_t missing_ = 0, needed_round_ = 0;
};

}  // namespace troupe
