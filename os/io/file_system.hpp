// What a file system promises about the caches of the hosts that share it, and how to get past those caches.
#pragma once

#include <cstdint>
#include <filesystem>

namespace troupe::os {

enum class file_system_kind : std::uint8_t {
  local,
  /// Shared, and keeps its clients' caches coherent, as POSIX asks.
  coherent,
  /// A client may hold writes back, and show old data, sizes and names.
  incoherent,
  /// The same, but O_DIRECT goes past the cache, at any offset and length.
  incoherent_with_direct_io,
  /// Like `incoherent_with_direct_io`, but the file is opened with O_DIRECT, to avoid a delegation.
  nfs,
};

constexpr bool is_incoherent(file_system_kind kind) { return kind >= file_system_kind::incoherent; }
constexpr bool has_direct_io(file_system_kind kind) {
  return kind >= file_system_kind::incoherent_with_direct_io;
}

file_system_kind file_system_of(int file);

/// Makes this host see which names others have made, removed or replaced along the path. Gives the file
/// system that the file is on, or would be created on.
file_system_kind revalidate_path(const std::filesystem::path& path);

/// For a name that this host cannot find although another has just made it. Says whether the server has it.
bool revalidate_missing_name(const std::filesystem::path& path);

}  // namespace troupe::os
