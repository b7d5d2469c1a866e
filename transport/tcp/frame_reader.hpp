// Reads frames from a socket. Many small ones take one system call, and a stream goes straight to its place.
#pragma once

#include "transport/block_pool.hpp"
#include "transport/tcp/frame.hpp"

namespace troupe::tcp {

enum class read_result : std::uint8_t {
  nothing,
  all,     ///< it took bytes, and the socket had no more
  some,    ///< it took bytes, and there may be more
  closed,  ///< the socket has ended or failed, or what it gave is not a frame
};

class frame_reader {
public:
  frame_reader(process_id sender, packet_sink& sink, block_pool& blocks)
      : sender_(sender), sink_(sink), blocks_(blocks) {}

  /// Reads once, and delivers what that completes.
  read_result read(int socket);
  /// The same, from an encrypted socket. The blocks must hold `largest_record`.
  read_result read(int socket, os::record_cipher& cipher);
  /// Of all frames so far, headers included.
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

private:
  read_result read_in_place(int socket, std::span<std::byte> destination);
  read_result read_into_block(int socket);
  bool deliver();
  bool deliver_records(os::record_cipher& cipher);
  void deliver_stream(std::span<const std::byte> bytes);
  void compact();

  process_id sender_;
  packet_sink& sink_;
  block_pool& blocks_;
  block_pool::block block_;
  /// The part of the block that is not delivered yet.
  std::size_t begin_ = 0, end_ = 0;
  /// The last header that was read, and how much of its payload is not delivered yet.
  frame current_{};
  std::size_t missing_ = 0;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace troupe::tcp
