// One process's descriptor of a file. Transfers are whole or they fail, with the standard's class for the
// cause and the file's name.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "os/descriptor.hpp"

namespace troupe::io {

/// The name without a prefix such as "ufs:", by which programs choose a driver in other MPIs.
std::string path_of(std::string_view name);

void remove_file(const std::string& path);

class storage {
public:
  storage() = default;
  /// The flags and permissions are those of open(2).
  storage(std::string path, int flags, mode_t permissions);

  [[nodiscard]] const std::string& path() const { return path_; }
  explicit operator bool() const { return static_cast<bool>(descriptor_); }

  void write(std::int64_t offset, std::span<const std::byte> bytes);
  /// Gives how many bytes it read, which is fewer than asked only at the end of the file.
  [[nodiscard]] std::int64_t read(std::int64_t offset, std::span<std::byte> bytes) const;

  [[nodiscard]] std::int64_t size() const;
  void resize(std::int64_t size);
  void reserve(std::int64_t size);
  /// Has the device store what this process has changed.
  void sync();
  /// A network file system may report a failed write only now. The descriptor is gone either way.
  void close();

private:
  std::string path_;
  os::descriptor descriptor_;
  bool is_dirty_ = false;
};

}  // namespace troupe::io
