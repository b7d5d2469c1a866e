// Writes frames to a socket with one system call each, and holds what the socket had no room for.
//
// Most of the cost of a small frame is its trip through the network stack, so a burst of them is left to
// Nagle's algorithm: the kernel coalesces frames while an earlier one is unacknowledged. Those frames ask the
// reader to acknowledge at once, so none waits for a timer, or for this process to poll again.
#pragma once

#include "transport/block_pool.hpp"
#include "transport/tcp/frame.hpp"

namespace troupe::tcp {

class frame_writer {
public:
  explicit frame_writer(block_pool& blocks) : blocks_(blocks) {}

  /// Requires that nothing is held, and that no burst is on. `cipher` may be null.
  void attach(int socket, os::record_cipher* cipher) {
    socket_ = socket;
    cipher_ = cipher;
  }
  [[nodiscard]] int socket() const { return socket_; }

  [[nodiscard]] bool is_ready() const { return socket_ >= 0 && !is_holding() && !is_broken_; }
  [[nodiscard]] bool is_holding() const { return !held_.empty(); }
  [[nodiscard]] bool is_broken() const { return is_broken_; }
  [[nodiscard]] bool is_coalescing() const { return is_coalescing_; }

  /// What is held counts too.
  [[nodiscard]] std::uint64_t bytes_written() const { return bytes_sent_ + held_.size(); }

  /// Requires `is_ready`. Frames with the same `turn` belong to one burst.
  void write(const packet_header& header, const payload& bytes, std::uint64_t turn);
  /// Writes more of what is held.
  void resume();
  /// Sends what the kernel has coalesced.
  void end_burst();

private:
  void write_small(const packet_header& header, const payload& bytes);
  void write_dense(const frame& head, std::span<const std::byte> body);
  void write_sparse(const frame& head, const payload& bytes);
  void write_encrypted(const frame& head, const payload& bytes);
  std::size_t taken(ssize_t result);
  void hold(std::span<const std::byte> first, std::span<const std::byte> second);
  void set_coalescing(bool coalescing);

  block_pool& blocks_;
  block_pool::block block_;
  std::span<const std::byte> held_;
  int socket_ = -1;
  os::record_cipher* cipher_ = nullptr;
  bool is_broken_ = false;
  bool is_coalescing_ = false;
  unsigned burst_length_ = 0;
  std::uint64_t burst_turn_ = 0, bytes_sent_ = 0;
};

}  // namespace troupe::tcp
