// The transport between hosts that needs nothing but sockets. The busiest few connections are hot: they are
// read on every poll, which finds a message with one system call. epoll watches the rest.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "transport/tcp/connection.hpp"

namespace troupe::tcp {

class tcp_transport final : public network_transport {
public:
  /// With `has_upper_layer`, the sink also gets the kinds from `first_upper_layer_kind` on.
  tcp_transport(process_id self, packet_sink& sink, connection_broker& supervisors,
                bool has_upper_layer = false);

  [[nodiscard]] bool reaches(process_id peer) const override {
    return node_of(peer) != node_of(shared_.self) &&
           (job_of(peer) != job_of(shared_.self)) == is_for_other_jobs_;
  }
  /// Makes it reach the processes of other jobs, instead of those of this job's other hosts.
  void serve_other_jobs() { is_for_other_jobs_ = true; }
  channel& connect(process_id peer) override;
  void adopt(process_id peer, bool dialed, os::keyed_socket socket) override;
  void disconnect(process_id peer) override;
  bool poll() override;
  [[nodiscard]] int descriptor() const override { return shared_.sockets.file(); }
  bool prepare_to_sleep() override;

  std::vector<std::pair<process_id, std::uint64_t>> hold() override;
  [[nodiscard]] bool is_drained(std::uint64_t expected) const override;
  [[nodiscard]] std::vector<int> descriptors() const override;
  void reconnect() override;
  void release() override;

  [[nodiscard]] bool has_disconnected(process_id peer) const { return disconnected_.contains(peer); }
  // These require a connection to it.
  [[nodiscard]] bool has_lost(process_id peer) const { return connections_.at(peer)->is_lost(); }
  [[nodiscard]] bool is_encrypted(process_id peer) const { return connections_.at(peer)->is_encrypted(); }
  /// -1 until one has been adopted.
  [[nodiscard]] int socket_to(process_id peer) const {
    return std::ranges::max(connections_.at(peer)->sockets());
  }

private:
  using clock = std::chrono::steady_clock;
  /// A socket may come just after the notice of its peer's end. One that comes much later is merely found
  /// closed.
  static constexpr std::size_t remembered_disconnects = 256;

  connection& connection_to(process_id peer);
  void open_flush_timer();
  bool poll_epoll();
  void serve(connection& ready, std::uint32_t events);
  void demote_quiet_connections();

  shared_state shared_;
  std::unordered_map<process_id, std::unique_ptr<connection>> connections_;
  std::unordered_set<process_id> disconnected_;
  std::deque<process_id> disconnect_order_;
  std::vector<connection*> hot_;
  clock::time_point next_epoll_;
  bool is_for_other_jobs_ = false;
};

}  // namespace troupe::tcp
