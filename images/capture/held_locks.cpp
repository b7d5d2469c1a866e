#include "images/capture/held_locks.hpp"

#include <linux/futex.h>
#include <pthread.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

namespace troupe::images {
namespace {

template <class Lock>
std::optional<Lock> lock_around(std::span<const char> memory, std::size_t owner_at,
                                std::size_t owner_offset) {
  if (owner_at < owner_offset || owner_at - owner_offset + sizeof(Lock) > memory.size()) return std::nullopt;
  Lock found;
  std::memcpy(&found, &memory[owner_at - owner_offset], sizeof found);
  return found;
}

// In a container, thread ids are as small as the counts and indices that memory is full of. So every field
// must be as glibc leaves it.
bool is_owner_of_mutex(std::span<const char> memory, std::size_t at) {
  using mutex = decltype(pthread_mutex_t::__data);
  constexpr int type_bits = 3, robust = 16, inherits_priority = 32, shared = 128, no_elision = 512;
  const auto found = lock_around<mutex>(memory, at, offsetof(mutex, __owner));
  if (!found || found->__nusers == 0 || found->__nusers > 1 << 16 || found->__spins != 0 ||
      (found->__kind & ~(type_bits | robust | inherits_priority | shared | no_elision)) != 0)
    return false;
#ifdef __x86_64__
  if (found->__elision != 0) return false;
#endif
  const auto is_address = [](const void* link) { return reinterpret_cast<std::uintptr_t>(link) >= 1 << 16; };
  if ((found->__kind & robust) != 0 ? !is_address(found->__list.__prev) || !is_address(found->__list.__next)
                                    : found->__list.__prev != nullptr || found->__list.__next != nullptr)
    return false;
  const int type = found->__kind & type_bits;
  const bool has_owner_in_futex = (found->__kind & (robust | inherits_priority)) != 0;
  if (type == PTHREAD_MUTEX_RECURSIVE ? found->__count == 0 : found->__count != (has_owner_in_futex ? 1 : 0))
    return false;
  if (has_owner_in_futex) return (found->__lock & FUTEX_TID_MASK) == found->__owner;
  return (found->__lock == 1 || found->__lock == 2) &&
         (type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK);
}

bool is_writer_of_rwlock(std::span<const char> memory, std::size_t at) {
  using rwlock = decltype(pthread_rwlock_t::__data);
  constexpr unsigned write_locked = 3, has_waiters = 2;
  const auto found = lock_around<rwlock>(memory, at, offsetof(rwlock, __cur_writer));
  return found && (found->__readers & write_locked) == write_locked && found->__readers < 1 << 20 &&
         found->__writers < 1 << 16 && (found->__wrphase_futex & ~has_waiters) == 1 &&
         (found->__writers_futex & ~has_waiters) == 1 && found->__pad2 == 0 && found->__pad3 == 0 &&
         found->__pad4 == 0 && (found->__shared & ~1) == 0 &&
         found->__flags <= PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

}  // namespace

bool has_lock_held_by(const std::vector<pid_t>& threads, std::span<const char> memory) {
  const auto [lowest, highest] = std::ranges::minmax(threads);
  const auto span = static_cast<std::uint32_t>(highest - lowest);
  for (std::size_t at = 0; at + sizeof(pid_t) <= memory.size(); at += 8) {
    std::uint32_t word = 0;
    std::memcpy(&word, &memory[at], sizeof word);
    if (word - lowest > span) [[likely]]
      continue;
    if ((is_owner_of_mutex(memory, at) || is_writer_of_rwlock(memory, at)) &&
        std::ranges::count(threads, static_cast<pid_t>(word)) > 0)
      return true;
  }
  return false;
}

}  // namespace troupe::images
