// Encrypted records on a socket, for a thread that may wait. Both ends know the size of each record.
#pragma once

#include <sys/socket.h>

#include <vector>

#include "os/crypto/record_cipher.hpp"
#include "os/io/stream.hpp"
#include "os/system_error.hpp"

namespace troupe::supervisor {

class record_stream {
public:
  static constexpr std::size_t longest_text = 256 << 10;

  record_stream(int socket, const os::traffic_keys& keys) : socket_(socket), cipher_(keys) {}

  /// Text that is put here is sent without a copy.
  std::span<char> room() {
    return {reinterpret_cast<char*>(&record_[sizeof(os::record_cipher::header)]), longest_text};
  }

  void send(std::span<const char> text) {
    const auto record = cipher_.encrypt({std::as_bytes(text)}, record_.data());
    if (const int cause =
            os::write_all(socket_, {reinterpret_cast<const char*>(record.data()), record.size()}))
      os::throw_error(cause, "cannot send an image");
  }

  /// Valid until the next call.
  std::span<const char> receive(std::size_t size) {
    const auto record = std::span(record_).first(size + os::record_cipher::overhead);
    for (auto rest = record; !rest.empty();) {
      const ssize_t got = ::recv(socket_, rest.data(), rest.size(), MSG_WAITALL);
      if (got == 0 || (got < 0 && errno != EINTR))
        os::throw_error(got == 0 ? ECONNRESET : errno, "cannot be received");
      rest = rest.subspan(std::max<ssize_t>(got, 0));
    }
    const auto text = cipher_.decrypt(record);
    if (!text) throw std::runtime_error("was altered on its way");
    return {reinterpret_cast<const char*>(text->data()), text->size()};
  }

private:
  int socket_;
  os::record_cipher cipher_;
  std::vector<std::byte> record_ = std::vector<std::byte>(longest_text + os::record_cipher::overhead);
};

}  // namespace troupe::supervisor
