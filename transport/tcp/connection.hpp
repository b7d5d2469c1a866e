// The TCP socket to one peer.
//
// Both sides may dial at once. Each then writes to the socket that it dialed and reads the other, until the
// higher process has moved to the socket of the lower, where acknowledgements can ride on replies. A side
// reads one socket at a time, so order holds.
#pragma once

#include <array>

#include "os/io/readiness.hpp"
#include "transport/network.hpp"
#include "transport/tcp/frame_reader.hpp"
#include "transport/tcp/frame_writer.hpp"

namespace troupe::tcp {

class connection;

/// What the connections of a process share.
struct shared_state {
  process_id self;
  packet_sink& sink;
  connection_broker& supervisors;
  bool has_upper_layer;
  os::readiness sockets;
  block_pool blocks{largest_record};
  /// Counts the polls.
  std::uint64_t turn = 0;
  /// The connections whose bursts the next poll ends.
  std::vector<connection*> coalescing;
  /// Fires a moment after a connection was found not to be flushed, since a TCP acknowledgement raises no
  /// event.
  os::descriptor flush_timer;
  /// During a checkpoint, no new frame is written.
  bool is_held = false;
};

class connection final : public channel, private packet_sink {
public:
  connection(process_id peer, shared_state& shared);
  ~connection() override;

  bool send(const packet_header& header, const payload& bytes) override;
  bool is_flushed() override;
  [[nodiscard]] std::string_view route() const override { return is_encrypted() ? "encrypted tcp" : "tcp"; }

  /// Unless there is a socket, or one is on its way.
  void dial();
  void adopt(bool dialed, os::keyed_socket given);

  /// Delivers a bounded amount. True if anything happened.
  bool read();
  void resume_writing();
  void end_burst() { writer_.end_burst(); }

  [[nodiscard]] std::uint64_t bytes_written() const { return writer_.bytes_written(); }
  [[nodiscard]] std::uint64_t bytes_read() const { return reader_.bytes_read(); }
  /// -1 for one that it does not have.
  [[nodiscard]] std::array<int, 2> sockets() const { return {dialed_.file.get(), accepted_.file.get()}; }
  /// In a restored process, whose sockets are gone. Nothing was in flight on them.
  void reconnect();
  /// Called after any change of state: sends what is due, reports a loss and updates the epoll set.
  void update_state();

  /// A hot connection is read on every poll, and so is not watched for input.
  void set_hot(bool hot);
  [[nodiscard]] bool is_hot() const { return is_hot_; }
  [[nodiscard]] bool is_encrypted() const { return dialed_.cipher || accepted_.cipher; }
  [[nodiscard]] bool is_lost() const { return is_lost_; }
  /// How often it has had input since the transport last reset this.
  unsigned activity = 0;

private:
  struct socket {
    os::descriptor file;
    std::unique_ptr<os::record_cipher> cipher;
    std::uint32_t awaited = 0;
  };
  enum class merge_state : std::uint8_t { separate, requested, acknowledged, done };

  void receive(process_id sender, const packet_header& header, std::span<const std::byte> bytes) override;
  std::span<std::byte> stream_destination(const packet_header& header) override;

  void write(const packet_header& header, const payload& bytes);
  void merge();
  void watch(socket& which, std::uint32_t events);
  void close(socket& which);
  void report_loss();
  [[nodiscard]] bool may_write() const { return writer_.is_ready() && !shared_.is_held; }
  [[nodiscard]] bool is_lower() const { return shared_.self < peer_; }

  process_id peer_;
  shared_state& shared_;
  socket dialed_, accepted_;
  socket* input_ = nullptr;
  frame_reader reader_;
  frame_writer writer_;
  merge_state merge_state_ = merge_state::separate;
  bool has_dialed_ = false, is_hot_ = false, is_lost_ = false, is_refusal_pending_ = false;
};

}  // namespace troupe::tcp
