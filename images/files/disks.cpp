#include "images/files/disks.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "os/io/stream.hpp"
#include "os/kernel_constants.hpp"
#include "os/system_error.hpp"

namespace troupe::images {
namespace {

std::string id_of(const struct statfs& system) {
  return fmt::format("{:x}.{:x}", static_cast<unsigned>(system.f_fsid.__val[0]),
                     static_cast<unsigned>(system.f_fsid.__val[1]));
}

/// Clones of one image have the same device numbers and UUIDs, and differ only in this. From Linux 5.13, the
/// kernel's internal tmpfs has a random id. Unlike the boot id, no container replaces it.
const std::string& kernel_id() {
  static const std::string id = [] {
    const os::descriptor memory(os::checked(::memfd_create("", MFD_CLOEXEC), "cannot identify the kernel"));
    struct statfs system {};
    ::fstatfs(memory.get(), &system);
    return (id_of(system) != "0.0" ? id_of(system) : os::read_proc("/proc/sys/kernel/random/boot_id")) + ':';
  }();
  return id;
}

/// Containers mount different folders of one disk at the same path, such as /tmp.
std::uint64_t inode_of_mount_root(std::filesystem::path inside) {
  for (;; inside = inside.parent_path()) {
    struct statx status {};
    ::statx(AT_FDCWD, inside.c_str(), 0, STATX_INO, &status);
    if ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 || !inside.has_relative_path())
      return status.stx_ino;
  }
}

}  // namespace

std::string disk_of(const std::string& path) {
  constexpr long zfs = 0x2fc12fc1;
  constexpr std::array<long, 8> local_kinds{
      EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
      OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC,     RAMFS_MAGIC,       zfs};
  std::filesystem::path existing = path;
  struct stat status {};
  while (::stat(existing.c_str(), &status) != 0 && existing.has_relative_path())
    existing = existing.parent_path();
  struct statfs system {};
  ::statfs(existing.c_str(), &system);
  if (std::ranges::count(local_kinds, system.f_type) == 0) return "";
  return fmt::format("{}{:x}:{}:{:x}", kernel_id(), status.st_dev, id_of(system),
                     inode_of_mount_root(existing));
}

bool is_of_this_kernel(const std::string& disk) { return disk.starts_with(kernel_id()); }

bool is_cache(const std::string& path) {
  // Python's bytecode, and the mark by which LLVM's and Intel's OpenMP notice that they are loaded twice.
  return path.find("/__pycache__") != std::string::npos ||
         path.find("/__KMP_REGISTERED_LIB_") != std::string::npos;
}

}  // namespace troupe::images
