// Reads and writes the memory of another process of this host by CMA (cross-memory attach), that is, with
// process_vm_readv and process_vm_writev.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "model/datatype/layout.hpp"
#include "transport/host/process_page.hpp"

namespace troupe::shm {

enum class copy_result { copied, vanished, denied, faulted };

class cma_memory {
public:
  cma_memory(process_page& own, const process_page& other, bool is_self)
      : own_(own), other_(other), is_self_(is_self) {}

  [[nodiscard]] copy_result read(std::uint64_t address, std::span<std::byte> into) const;
  [[nodiscard]] copy_result write(std::uint64_t address, std::span<const std::byte> from) const;
  /// The same, for runs from `base` that are as long as the local bytes in all. The process is another one.
  [[nodiscard]] copy_result gather(const std::byte* base, std::span<const run> runs,
                                   std::span<std::byte> into) const;
  [[nodiscard]] copy_result scatter(std::byte* base, std::span<const run> runs,
                                    std::span<const std::byte> from) const;
  [[nodiscard]] bool is_self() const { return is_self_; }

private:
  template <class SystemCall>
  copy_result copy(SystemCall call, std::span<const std::byte> local, const std::byte* base,
                   std::span<const run> runs) const;

  process_page& own_;
  const process_page& other_;
  bool is_self_;
};

}  // namespace troupe::shm
