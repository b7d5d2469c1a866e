// A connected socket on which nothing has been said yet, with the keys for all that will be.
#pragma once

#include <optional>
#include <string>

#include "os/io/descriptor.hpp"

namespace troupe::os {

/// One for each direction. They belong to one connection, and at most one `record_cipher` may send with them.
struct traffic_keys {
  static constexpr std::size_t key_size = 32;
  std::string sending, receiving;
};

struct keyed_socket {
  keyed_socket(descriptor socket = {}, std::optional<traffic_keys> keys = std::nullopt)
      : file(std::move(socket)), keys(std::move(keys)) {}

  [[nodiscard]] int get() const { return file.get(); }
  explicit operator bool() const { return static_cast<bool>(file); }

  descriptor file;
  /// Absent within a host, and between ranks that need no encryption.
  std::optional<traffic_keys> keys;
};

}  // namespace troupe::os
