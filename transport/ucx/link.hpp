// The channel to one peer, which starts on TCP and switches to UCX once that is seen to work.
//
// UCX cannot connect without the peer's help, and does not authenticate. So each side sends its UCX address
// and a token over their socket, and each direction then switches by itself:
//
//   sender  --- probe, over UCX ---------------->  receiver
//           <-- probe_ack, over TCP ------------
//           --- switch, the last one over TCP -->
//
// A peer that has no UCX refuses the address, and one that UCX cannot reach never gets the probe. Both stay
// on TCP. A peer that computes or has died is just as silent, so a sender without a probe_ack pings over TCP,
// and counts against UCX only the time in which the peer answers. UCX gives up on an outage sooner than TCP,
// so an endpoint that fails after such a silence is made again.
#pragma once

#include <map>
#include <optional>

#include "transport/network.hpp"
#include "transport/ucx/endpoint.hpp"
#include "transport/ucx/rdma_copier.hpp"
#include "transport/ucx/ucx_transport.hpp"

namespace troupe::ucx {

class link final : public channel {
public:
  static constexpr std::chrono::milliseconds ping_interval{100};

  /// It puts itself in `unsettled` whenever it needs `advance`.
  link(process_id peer, channel& socket, packet_sink& sink, connection_broker& supervisors,
       const fallback_rules& fallback, std::vector<link*>& unsettled);

  bool send(const packet_header& header, const payload& bytes) override;
  bool is_flushed() override;
  direct_copier* copier() override { return sends_by_ucx_ ? copier_.get() : nullptr; }
  [[nodiscard]] std::string_view route() const override { return sends_by_ucx_ ? "ucx" : socket_.route(); }

  void send_address(worker& local_worker, std::uint64_t token);
  /// Stays on TCP, and reports why.
  void give_up(const std::string& cause);
  void on_frame(const packet_header& header, std::span<const std::byte> bytes);
  void on_am_message(const am_header& head, std::span<const std::byte> bytes);
  /// Sends the pending control messages. Call it after each poll of the socket, until the link `is_settled`.
  void advance();
  /// To be called `ping_interval` after it began to want one.
  void ping();
  /// Gives up an endpoint, while there is one, to whoever will keep it until it can be closed.
  std::unique_ptr<endpoint> abandon();

  /// While held, it sends no packet, and reports no loss: the peer may be shutting UCX down.
  void set_held(bool is_held);
  [[nodiscard]] std::uint64_t messages_sent() const { return sent_; }
  [[nodiscard]] std::uint64_t messages_delivered() const { return delivered_; }
  /// Goes back to TCP, as when it was new. Nothing may be in flight, and it must have no endpoint.
  void start_over();
  /// After that, it stays on TCP for some packets. Starting UCX takes long, and if each checkpoint were
  /// followed by that at once, frequent ones would leave the program no time.
  [[nodiscard]] bool postpones_ucx() const { return packets_before_ucx_ > 0; }
  [[nodiscard]] process_id peer() const { return peer_; }

  [[nodiscard]] bool is_settled() const {
    return sends_by_ucx_ && receives_by_ucx_ && !is_holding_frames() && !pending_am_ && !has_notes();
  }
  [[nodiscard]] bool wants_ping() const {
    return endpoint_ && switch_state_ == switch_state::probing && !awaits_pong_;
  }
  /// Whether it has carried packets, and may yet turn out to have no UCX.
  [[nodiscard]] bool is_choosing_route() const {
    return has_sent_by_tcp_ && has_sent_address() && !sends_by_ucx_ &&
           (switch_state_ != switch_state::given_up || fallback_.is_error);
  }
  [[nodiscard]] bool has_sent_address() const { return local_worker_ != nullptr; }
  [[nodiscard]] bool has_given_up() const { return switch_state_ == switch_state::given_up; }
  [[nodiscard]] std::uint64_t token() const { return token_; }

private:
  enum class switch_state : std::uint8_t { probing, acknowledged, given_up };

  struct early_message {
    packet_header header;
    std::vector<std::byte> bytes;
  };

  [[nodiscard]] bool is_holding_frames() const { return socket_.is_holding() || !pending_frames_.empty(); }
  [[nodiscard]] bool has_notes() const { return copier_ && !copier_->notes().empty(); }
  bool send_in_order(const packet_header& header, const payload& bytes);
  void send_notes();
  void deliver(const packet_header& header, std::span<const std::byte> bytes);
  void mark_unsettled();
  void on_address(std::span<const std::byte> bytes);
  void connect();
  void on_pong();

  void send_pending_am();
  bool send_control_frame(std::uint8_t kind);
  void deliver_early_messages();
  void update_state();

  process_id peer_;
  channel& socket_;
  packet_sink& sink_;
  connection_broker& supervisors_;
  const fallback_rules& fallback_;
  std::vector<link*>& unsettled_;
  /// The kind of an empty active message that UCX has had no room for.
  std::optional<std::uint8_t> pending_am_;
  worker* local_worker_ = nullptr;
  std::unique_ptr<endpoint> endpoint_;
  std::vector<std::unique_ptr<endpoint>> failed_endpoints_;
  /// Only with RDMA.
  std::unique_ptr<rdma_copier> copier_;
  std::vector<std::byte> peers_address_;
  std::uint64_t token_ = 0, peers_token_ = 0;
  /// The kinds of the frames that wait for room in the socket.
  std::vector<std::uint8_t> pending_frames_;
  std::uint64_t sent_ = 0, delivered_ = 0;
  std::map<std::uint32_t, early_message> early_;
  switch_state switch_state_ = switch_state::probing;
  int pongs_ = 0, packets_before_ucx_ = 0;
  std::chrono::steady_clock::time_point pinged_at_;
  bool has_been_silent_ = false;
  bool awaits_pong_ = false, had_failed_at_ping_ = false, has_sent_by_tcp_ = false;
  bool sends_by_ucx_ = false, receives_by_ucx_ = false, is_lost_ = false, is_held_ = false;
};

}  // namespace troupe::ucx
