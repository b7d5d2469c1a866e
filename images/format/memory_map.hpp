// Reads /proc/PID/maps and /proc/PID/smaps.
#pragma once

#include "images/format/process_image.hpp"

namespace troupe::images {

struct map_entry {
  std::uint64_t start, size, offset;
  int protection;
  bool is_shared;
  file_identity file;
  std::string path;
  std::string flags;       ///< of smaps only: two letters each, with a space on both sides
  bool has_pages = false;  ///< of smaps only: whether any page is in memory or swapped

  [[nodiscard]] bool is_kernel_code_or_data() const { return path == "[vdso]" || path.starts_with("[vvar"); }
};

/// Without the vsyscall page, which is in no address space.
std::vector<map_entry> read_memory_map(const std::string& path);

/// Of a path that /proc shows. NFS hides a deleted file that is open under a name of its own.
bool is_deleted(const std::string& path);

}  // namespace troupe::images
