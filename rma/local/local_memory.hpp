// The memory of a local member, which is reached without its help: by load and store if it is in the window's
// file or in that member's shared heap, and otherwise by cross-memory attach (CMA).
#pragma once

#include "rma/access.hpp"
#include "rma/local/locks.hpp"
#include "transport/shm/peer_memory.hpp"

namespace troupe::rma {

class local_memory {
public:
  local_memory(const window_members& members, int target)
      : members_(members), target_(target), owner_(members[target]) {}

  /// The access is complete on return. `start` is the displacement in bytes, and the range has been checked.
  void perform(const access& whole, std::int64_t start) const {
    if (!owner_.is_mapped || whole.how.is_atomic()) return perform_in_pieces(whole, start);
    const buffer there = whole.target.at(displaced(owner_.base, start));
    if (whole.how.fetches) return transfer(there, *whole.result);
    transfer(*whole.operand, there);
  }

  /// The fast path, for a target buffer that is one run of mapped bytes. False if it has done nothing.
  [[nodiscard, gnu::always_inline]] bool try_perform_at(const access& whole, std::byte* there) const {
    if (whole.how.is_atomic()) return try_update_at(whole, there);
    const buffer& here = whole.how.fetches ? *whole.result : *whole.operand;
    if (!here.is_dense()) return false;
    move_bytes(whole.how.fetches ? here.data() : there, whole.how.fetches ? there : here.data(), whole.size);
    return true;
  }

  /// Performs the access if `span`, which holds all its bytes, is in the member's shared heap.
  [[nodiscard]] bool try_perform_in_heap(const access& whole, std::int64_t start, const run& span) const;

  /// It waits for the update lock, if the effect is atomic.
  void perform_piece(const effect& how, const piece& part, const std::byte* operand, std::byte* result) const;
  /// For this process's own part. False if the update lock is taken.
  [[nodiscard]] bool try_apply(const effect& how, const piece& part, const std::byte* operand,
                               std::byte* result) const;
  /// For an atomic effect the caller holds the update lock.
  void apply(const effect& how, const piece& part, const std::byte* operand, std::byte* result) const;

  /// Reads anywhere in the member's process. False if some of that is not mapped.
  [[nodiscard]] bool peek(std::uint64_t address, std::span<std::byte> into) const;

  /// Stops all copies to and from this process's part, and returns when none is under way.
  static void stop_incoming_copies(const window_members& members);

private:
  static void transfer(const buffer& from, const buffer& to) {
    if (!from.is_dense() || !to.is_dense()) return copy(from, to);
    move_bytes(to.data(), from.data(), from.size());
  }

  /// Writes a word only once. The C library writes it twice, which would undo a change that a polling process
  /// made in between.
  static void move_bytes(std::byte* to, const std::byte* from, std::size_t size) {
    switch (size) {
      case 2: std::memmove(to, from, 2); break;
      case 4: std::memmove(to, from, 4); break;
      case 8: std::memmove(to, from, 8); break;
      default: std::memmove(to, from, size);
    }
  }

  bool try_update_at(const access& whole, std::byte* address) const;
  bool try_update_element(const effect& how, std::span<std::byte> element, const std::byte* operand,
                          std::byte* result) const;
  template <class Word>
  bool try_update_word(const effect& how, std::span<std::byte> element, const std::byte* operand,
                       std::byte* result) const;
  bool try_update_in_place(const effect& how, const run& place, const std::byte* operand,
                           std::byte* result) const;
  static void update_in_place(const effect& how, std::span<std::byte> values, const std::byte* operand,
                              std::byte* result);
  void perform_in_pieces(const access& whole, std::int64_t start) const;
  void acquire(update_lock& lock) const;
  void update(const effect& how, const piece& part, const std::byte* operand, std::byte* result) const;
  void read(const piece& part, std::byte* into) const;
  void write(const piece& part, const std::byte* from) const;

  template <class Copy>
  shm::copy_result guard_copy(Copy copy) const;
  void check(shm::copy_result result) const;

  const window_members& members_;
  int target_;
  const member& owner_;
};

}  // namespace troupe::rma
