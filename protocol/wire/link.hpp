// Frames over a stream socket, in order, and encrypted if the socket has keys. No call blocks unless its name
// says that it waits.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "os/crypto/record_cipher.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::protocol {

/// Room for the members of the largest job.
inline constexpr std::size_t max_frame_size = std::size_t{64} << 20;

class link {
public:
  explicit link(os::keyed_socket socket) : socket_(std::move(socket.file)) {
    if (socket.keys) cipher_.emplace(*socket.keys);
  }

  [[nodiscard]] int socket() const { return socket_.get(); }

  void queue(frame frame);
  /// Writes what the socket will take, and tells whether that was all. If the peer is gone, so are its
  /// frames.
  bool flush();
  void wait_until_flushed();
  [[nodiscard]] bool flushed() const { return outgoing_.empty(); }
  /// Both ends then read the end of the stream, which is the one way in which a link is lost.
  void cut();

  /// A link on which a record was forged is cut, and counts as closed.
  enum class intake : std::uint8_t { more, drained, closed };
  intake receive() { return read(read_size, false); }
  /// The next whole frame that has been received. It is valid until the next call of `receive`.
  std::optional<std::string_view> next_frame();
  /// Reads one frame and no byte more, so the socket stays readable if others follow it.
  std::optional<std::string_view> wait_for_frame();
  /// Drops the start of a frame whose rest will never come.
  void forget_input() {
    incoming_.clear();
    consumed_ = 0;
    passed_fds_.clear();
  }
  std::deque<passed_fd>& passed_fds() { return passed_fds_; }

private:
  static constexpr std::size_t read_size = 16 << 10, longest_record_text = 64 << 10;

  intake read(std::size_t limit, bool wait);
  /// Moves the text of all whole records to `incoming_`. False if one is forged.
  bool decrypt(os::record_cipher& cipher);
  /// How many bytes the next frame, or else its header, still lacks.
  [[nodiscard]] std::size_t missing() const;

  os::descriptor socket_;
  std::optional<os::record_cipher> cipher_;
  /// The start of a record.
  std::string encrypted_;
  /// Frames are joined, except that descriptors go with the first byte of a write.
  std::deque<frame> outgoing_;
  std::size_t written_ = 0;
  std::string incoming_;
  std::size_t consumed_ = 0;
  std::deque<passed_fd> passed_fds_;
};

}  // namespace troupe::protocol
