// A nameless file in memory, which another process of the host can open for as long as its maker keeps it
// open.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "os/io/descriptor.hpp"
#include "os/memory/mapping.hpp"

namespace troupe::os {

std::int64_t page_size();
/// Swap space included.
std::uint64_t host_memory();

/// The kernel applies `ulimit -f` even to a file in memory. The soft limit is meant for disks, so this
/// returns the hard limit.
std::uint64_t largest_memory_file();
void resize_memory_file(int file, std::uint64_t size);

/// A failure to create or open the file is reported by `map`.
class memory_file {
public:
  struct locator {
    std::int32_t pid, descriptor;
    std::uint64_t device, inode;
  };

  /// A file for a window or a board is open only until all its users have mapped it. A heap's stays open.
  enum class use : std::uint8_t { passing, heap };

  memory_file() = default;
  static memory_file create(use purpose = use::passing);
  /// Returns no descriptor unless that process has a memory file open under that number, and this one may
  /// open it.
  static descriptor open(pid_t pid, int number);
  /// Of a path that /proc shows for a descriptor.
  static bool is_one(const std::string& path, use purpose);
  /// Takes `candidate` only if it is the file that `where` describes.
  memory_file(descriptor candidate, const locator& where);

  /// Opens it without a supervisor's help, if the kernel allows that.
  explicit memory_file(const locator& where) : memory_file(open(where.pid, where.descriptor), where) {}

  [[nodiscard]] bool is_open() const { return static_cast<bool>(file_); }

  [[nodiscard]] locator locate() const;
  [[nodiscard]] int get() const { return file_.get(); }
  /// Every process that maps the file must give the same size.
  [[nodiscard]] mapping map(std::size_t size) const;

private:
  explicit memory_file(int number) : file_(number) {}

  descriptor file_;
};

}  // namespace troupe::os
