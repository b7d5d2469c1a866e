// Reads and writes the memory of another process of this host: with loads and stores if it is in that one's
// shared heap, and otherwise by CMA (cross-memory attach), that is, process_vm_readv and process_vm_writev.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "model/datatype/layout.hpp"
#include "transport/host/process_page.hpp"

namespace troupe::shm {

enum class copy_result { copied, vanished, denied, faulted };

class peer_memory {
public:
  peer_memory(process_page& own, const process_page& other, bool is_self)
      : own_(own), other_(other), is_self_(is_self) {}

  [[nodiscard]] copy_result read(std::uint64_t address, std::span<std::byte> into) const;
  [[nodiscard]] copy_result write(std::uint64_t address, std::span<const std::byte> from) const;
  /// The same, for runs from `base` that are as long as the local bytes in all. The process is another one.
  [[nodiscard]] copy_result gather(const std::byte* base, std::span<const run> runs,
                                   std::span<std::byte> into) const;
  [[nodiscard]] copy_result scatter(std::byte* base, std::span<const run> runs,
                                    std::span<const std::byte> from) const;
  /// Where those bytes are mapped here, or null. It is valid until the next call of any function.
  [[nodiscard]] std::byte* mapped(std::uint64_t address, std::size_t size) const {
    if (size <= heap_.size() && address - heap_base_ <= heap_.size() - size)
      return heap_.data() + (address - heap_base_);
    return may_map_ && other_.heap.contains(address, size) && map_heap() ? mapped(address, size) : nullptr;
  }

  [[nodiscard]] bool is_self() const { return is_self_; }

private:
  bool map_heap() const;
  [[nodiscard]] bool are_mapped(const std::byte* base, std::span<const run> runs) const;
  template <class SystemCall>
  copy_result copy(SystemCall call, std::span<const std::byte> local, const std::byte* base,
                   std::span<const run> runs) const;

  process_page& own_;
  const process_page& other_;
  bool is_self_;
  mutable os::mapping heap_;
  mutable std::uint64_t heap_base_ = 0;
  mutable bool may_map_ = true;
};

}  // namespace troupe::shm
