#include "os/io/file_system.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cerrno>
#include <optional>

#include "os/io/descriptor.hpp"

namespace troupe::os {
namespace {

/// The kernel follows no more symbolic links than this.
constexpr int most_links = 40;

/// <linux/magic.h> lacks the file systems that are not part of Linux.
file_system_kind kind_of(const struct statfs& facts) {
  switch (static_cast<std::uint32_t>(facts.f_type)) {
    case 0x00006969: return file_system_kind::nfs;
    case 0x65735546:  // FUSE
    case 0x01021997:  // 9p
      return file_system_kind::incoherent_with_direct_io;
    case 0x19830326:  // BeeGFS
    case 0xff534d42:  // CIFS
    case 0xfe534d42:  // SMB 2 and 3
    case 0x5346414f:  // OpenAFS
    case 0x6b414653:  // Linux's AFS
    case 0x20030528:  // OrangeFS
    case 0x786f4256:  // VirtualBox's shared folders
      return file_system_kind::incoherent;
    case 0x0bd00bd0:  // Lustre
    case 0x47504653:  // GPFS
    case 0x00c36400:  // CephFS
    case 0xaad7aaea:  // PanFS
    case 0x01161970:  // GFS2
    case 0x7461636f:  // OCFS2
      return file_system_kind::coherent;
    default: return file_system_kind::local;
  }
}

std::optional<file_system_kind> kind_at(const std::filesystem::path& path) {
  struct statfs facts {};
  return ::statfs(path.c_str(), &facts) == 0 ? std::optional(kind_of(facts)) : std::nullopt;
}

/// A directory that seems to be missing may be on any file system.
file_system_kind kind_of_directory(const std::filesystem::path& path) {
  return kind_at(("." / path).parent_path()).value_or(file_system_kind::incoherent);
}

/// A client trusts the names that it has looked up in a directory until it sees the directory's times change.
void revalidate_directories(const std::filesystem::path& path) {
  std::filesystem::path directory = ".";
  for (const std::filesystem::path& name : path) {
    struct statx facts {};
    ::statx(AT_FDCWD, directory.c_str(), AT_STATX_FORCE_SYNC, STATX_MTIME | STATX_CTIME, &facts);
    directory /= name;
  }
}

}  // namespace

file_system_kind file_system_of(int file) {
  struct statfs facts {};
  // What is right for an incoherent file system is right for all.
  return ::fstatfs(file, &facts) == 0 ? kind_of(facts) : file_system_kind::incoherent;
}

file_system_kind revalidate_path(const std::filesystem::path& path) {
  if (const auto kind = kind_at(path); kind && !is_incoherent(*kind)) return *kind;
  std::filesystem::path name = path;
  for (int links = 0; links < most_links; ++links) {
    if (is_incoherent(kind_of_directory(name))) revalidate_directories(name);
    std::error_code is_no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(name, is_no_link);
    if (is_no_link) break;
    name = name.parent_path() / target;
  }
  return kind_of_directory(name);
}

// A directory's times may not have changed, since they move only with the server's clock tick. But no client
// can answer an exclusive creation from its cache.
bool revalidate_missing_name(const std::filesystem::path& path) {
  if (!is_incoherent(kind_of_directory(path))) return false;
  if (!descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)))
    return errno == EEXIST;
  ::unlink(path.c_str());
  return false;
}

}  // namespace troupe::os
