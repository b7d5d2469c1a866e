#include "transport/shm/process_memory.hpp"

#include <sys/uio.h>

#include <cerrno>
#include <cstring>

namespace troupe::shm {
namespace {

copy_result classify(int cause) {
  if (cause == ESRCH) return copy_result::vanished;
  return cause == EFAULT ? copy_result::faulted : copy_result::denied;
}

}  // namespace

template <class SystemCall>
copy_result process_memory::copy(SystemCall call, std::byte* local, std::uint64_t remote,
                                 std::size_t size) const {
  // A hazard pointer: the supervisor clears the pid, and then reaps only if no page names it.
  const std::int32_t pid = other_.pid;
  own_.copying_with = pid;
  copy_result result = pid != 0 && other_.pid == pid ? copy_result::copied : copy_result::vanished;
  for (std::size_t done = 0; done < size && result == copy_result::copied;) {
    const iovec here{local + done, size - done};
    const iovec there{reinterpret_cast<void*>(remote + done), size - done};
    const ssize_t copied = call(pid, &here, 1, &there, 1, 0);
    if (copied < 0) result = classify(errno);
    done += copied;
  }
  own_.copying_with.store(0, std::memory_order_release);
  return result;
}

copy_result process_memory::read(std::uint64_t address, std::span<std::byte> into) const {
  if (!is_self_) return copy(::process_vm_readv, into.data(), address, into.size());
  std::memmove(into.data(), reinterpret_cast<const void*>(address), into.size());
  return copy_result::copied;
}

copy_result process_memory::write(std::uint64_t address, std::span<const std::byte> from) const {
  if (!is_self_) return copy(::process_vm_writev, const_cast<std::byte*>(from.data()), address, from.size());
  std::memmove(reinterpret_cast<void*>(address), from.data(), from.size());
  return copy_result::copied;
}

}  // namespace troupe::shm
