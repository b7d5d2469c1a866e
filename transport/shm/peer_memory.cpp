#include "transport/shm/peer_memory.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace troupe::shm {
namespace {

copy_result classify(int cause) {
  if (cause == ESRCH) return copy_result::vanished;
  return cause == EFAULT ? copy_result::faulted : copy_result::denied;
}

/// The part of a list of runs that has yet to be copied. The kernel stops short at a fault, and at 2 GiB.
class remaining_runs {
public:
  remaining_runs(const std::byte* base, std::span<const run> runs)
      : base_(const_cast<std::byte*>(base)), runs_(runs) {}

  std::span<const iovec> next_batch() {
    const std::size_t count = std::min(runs_.size(), batch_.size());
    for (std::size_t index = 0; index < count; ++index) {
      const std::int64_t skipped = index == 0 ? done_ : 0;
      batch_[index] = {displaced(base_, runs_[index].displacement + skipped),
                       static_cast<std::size_t>(runs_[index].length - skipped)};
    }
    return {batch_.data(), count};
  }

  void advance(std::int64_t bytes) {
    for (done_ += bytes; !runs_.empty() && done_ >= runs_.front().length; runs_ = runs_.subspan(1))
      done_ -= runs_.front().length;
  }

private:
  std::byte* base_;
  std::span<const run> runs_;
  std::int64_t done_ = 0;
  std::array<iovec, 256> batch_;
};

std::uint64_t address_of(const std::byte* base, const run& part) {
  return reinterpret_cast<std::uint64_t>(base) + part.displacement;
}

std::array<run, 1> one_run(std::uint64_t address, std::size_t size) {
  return {{{static_cast<std::int64_t>(address), static_cast<std::int64_t>(size)}}};
}

}  // namespace

bool peer_memory::map_heap() const {
  const std::uint64_t size = other_.heap.size, base = other_.heap.base;
  const os::memory_file file(other_.heap.file);
  try {
    heap_ = {file.get(), 0, size};
    heap_base_ = base;
  } catch (const std::system_error&) {
    may_map_ = false;
  }
  return may_map_;
}

bool peer_memory::are_mapped(const std::byte* base, std::span<const run> runs) const {
  return std::ranges::all_of(
      runs, [&](const run& part) { return mapped(address_of(base, part), part.length) != nullptr; });
}

template <class SystemCall>
copy_result peer_memory::copy(SystemCall call, std::span<const std::byte> local, const std::byte* base,
                              std::span<const run> runs) const {
  if (own_.has_own_pids.load(std::memory_order_relaxed)) return copy_result::denied;
  // A hazard pointer: the supervisor clears the pid, and then reaps only if no page names it.
  const std::int32_t pid = other_.pid;
  own_.copying_with = pid;
  copy_result result = pid != 0 && other_.pid == pid ? copy_result::copied : copy_result::vanished;
  for (remaining_runs rest(base, runs); !local.empty() && result == copy_result::copied;) {
    const iovec here{const_cast<std::byte*>(local.data()), local.size()};
    const std::span<const iovec> there = rest.next_batch();
    const ssize_t copied = call(pid, &here, 1, there.data(), there.size(), 0);
    if (copied < 0) {
      result = classify(errno);
    } else {
      local = local.subspan(copied);
      rest.advance(copied);
    }
  }
  own_.copying_with.store(0, std::memory_order_release);
  return result;
}

copy_result peer_memory::read(std::uint64_t address, std::span<std::byte> into) const {
  if (!is_self_) return gather(nullptr, one_run(address, into.size()), into);
  std::memmove(into.data(), reinterpret_cast<const void*>(address), into.size());
  return copy_result::copied;
}

copy_result peer_memory::write(std::uint64_t address, std::span<const std::byte> from) const {
  if (!is_self_) return scatter(nullptr, one_run(address, from.size()), from);
  std::memmove(reinterpret_cast<void*>(address), from.data(), from.size());
  return copy_result::copied;
}

copy_result peer_memory::gather(const std::byte* base, std::span<const run> runs,
                                std::span<std::byte> into) const {
  if (!are_mapped(base, runs)) return copy(::process_vm_readv, into, base, runs);
  for (std::byte* next = into.data(); const run& part : runs)
    next = std::copy_n(mapped(address_of(base, part), part.length), part.length, next);
  return copy_result::copied;
}

copy_result peer_memory::scatter(std::byte* base, std::span<const run> runs,
                                 std::span<const std::byte> from) const {
  if (!are_mapped(base, runs)) return copy(::process_vm_writev, from, base, runs);
  for (const run& part : runs) {
    std::memcpy(mapped(address_of(base, part), part.length), from.data(), part.length);
    from = from.subspan(part.length);
  }
  return copy_result::copied;
}

}  // namespace troupe::shm
