// One process's descriptor of a file. Transfers are whole or they fail, with the standard's class for the
// cause and the file's name.
//
// An NFS client writes back whole pages, and so undoes what other hosts wrote there. A writable file on such
// a file system is therefore accessed with O_DIRECT. File locks would do too, but a mount may lack them, and
// those of a lost host stay until its lease ends, or for ever.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "os/io/descriptor.hpp"
#include "os/io/file_system.hpp"

namespace troupe::io {

/// The name without a prefix such as "ufs:", by which programs choose a driver in other MPIs.
std::string path_of(std::string_view name);

void remove_file(const std::string& path);

class storage {
public:
  storage() = default;
  /// The flags and permissions are those of open(2). `was_created` says that another process has just made
  /// sure that the file exists.
  storage(std::string path, int flags, mode_t permissions, bool was_created = false);

  [[nodiscard]] const std::string& path() const { return path_; }
  explicit operator bool() const { return static_cast<bool>(descriptor_); }

  void write(std::int64_t offset, std::span<const std::byte> bytes);
  /// Gives how many bytes it read, which is fewer than asked only at the end of the file.
  [[nodiscard]] std::int64_t read(std::int64_t offset, std::span<std::byte> bytes) const;

  [[nodiscard]] std::int64_t size() const;
  void resize(std::int64_t size);
  void reserve(std::int64_t size);
  /// Writes what this process has changed to the device.
  void sync();
  /// Makes later reads see what other hosts have synced.
  void drop_cache() const;
  /// Whether writes stay in a cache that other hosts do not see until `sync`.
  [[nodiscard]] bool delays_writes() const { return is_writable_ && has_incoherent_cache(); }
  /// If they do, syncs and drops that cache.
  void sync_if_delayed();
  /// Syncs a file that hosts share, so that it survives the loss of this one. A failed write may be reported
  /// only now. The descriptor is gone either way.
  void close();

private:
  [[nodiscard]] bool has_incoherent_cache() const { return is_incoherent(kind_) && !is_direct_; }
  bool set_direct(bool is_direct) const;
  template <class Call>
  ssize_t transfer(Call call) const;
  std::int64_t read_in_place(std::int64_t offset, std::span<std::byte> bytes) const;
  std::int64_t read_through_copy(std::int64_t offset, std::span<std::byte> bytes) const;
  void append_zeros(std::int64_t end);
  void flush();
  void revalidate_size() const;

  std::string path_;
  os::descriptor descriptor_;
  os::file_system_kind kind_ = os::file_system_kind::local;
  mutable bool is_direct_ = false;
  bool is_writable_ = false;
  bool is_dirty_ = false;
  /// The kernel reports a failed write-back once, and then forgets the data. So later syncs must fail too.
  int flush_error_ = 0;
};

}  // namespace troupe::io
