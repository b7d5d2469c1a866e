// Gives a host's `failover::follower` its sockets and timers.
#pragma once

#include "actors/supervisor/node/connections/host_connections.hpp"
#include "failover/follower.hpp"
#include "os/io/timer_list.hpp"
#include "protocol/auth/liveness_probe.hpp"

namespace troupe::supervisor {

class host_failover final : private failover::follower::effects {
public:
  struct callbacks {
    std::function<void(protocol::to_job)> transmit;
    /// Null until the host has opened its port.
    std::function<host_connections*()> other_hosts;
    std::function<void()> on_resumed, on_dismissed;
  };

  host_failover(os::event_loop& loop, const protocol::node_config& config, callbacks owner);

  void send(protocol::to_job message) { follower_.send(std::move(message)); }
  bool receive(const protocol::to_node& message) { return follower_.receive(message); }
  void on_beat(std::chrono::nanoseconds heartbeat) { follower_.on_beat(heartbeat); }
  void on_link_closed() { follower_.on_link_closed(); }
  bool on_called(failover::epoch_number epoch) { return follower_.on_called(epoch); }
  bool on_question(std::uint64_t question);

private:
  void transmit(protocol::to_job message) override { owner_.transmit(std::move(message)); }
  void probe_supervisor(std::function<void()> on_answer) override;
  void on_resumed(const protocol::contact& supervisor) override;
  void on_dismissed() override { owner_.on_dismissed(); }
  void ask_for_support(protocol::host_index host, bool has_found_silence,
                       std::function<void()> on_yes) override;
  void start_candidate(const failover::candidacy& own) override;
  void after(std::chrono::milliseconds delay, std::function<void()> action) override {
    timers_.after(delay, std::move(action));
  }
  void read_verdict();

  protocol::node_config config_;
  callbacks owner_;
  failover::follower follower_;
  auth::liveness_probe probes_;
  os::descriptor starter_;
  std::optional<os::watch> on_verdict_;
  os::timer_list timers_;
};

}  // namespace troupe::supervisor
