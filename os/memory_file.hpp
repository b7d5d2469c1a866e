// A nameless file in memory, which another process of the host can open for as long as its maker keeps it
// open.
#pragma once

#include <cstdint>

#include "os/descriptor.hpp"
#include "os/mapping.hpp"

namespace troupe::os {

std::int64_t page_size();
/// Swap space included.
std::uint64_t host_memory();

/// If it cannot be created or opened, that shows when it is mapped.
class memory_file {
public:
  struct locator {
    std::int32_t pid, descriptor;
    std::uint64_t device, inode;
  };

  memory_file() = default;
  static memory_file create();
  static memory_file open(const locator& where);

  [[nodiscard]] locator locate() const;
  /// All who map it give the same size.
  [[nodiscard]] mapping map(std::size_t size) const;

private:
  explicit memory_file(int number) : file_(number) {}

  descriptor file_;
};

}  // namespace troupe::os
