// A node supervisor's part in a detached job: its session with the job supervisor, and the election of the
// next.
#pragma once

#include "actors/supervisor/node/connections/host_connections.hpp"
#include "failover/election.hpp"
#include "failover/host_session.hpp"
#include "os/io/timer_list.hpp"
#include "protocol/auth/liveness_probe.hpp"

namespace troupe::supervisor {

class host_failover final : private failover::election::effects {
public:
  struct callbacks {
    std::function<void(protocol::to_job)> transmit;
    /// Null until the host has opened its port.
    std::function<host_connections*()> other_hosts;
    std::function<void()> on_resumed, on_dismissed;
  };

  host_failover(os::event_loop& loop, const protocol::node_config& config, callbacks owner);

  void send(protocol::to_job message);
  /// Tells whether the message is for the node supervisor.
  bool receive(const protocol::to_node& message);
  void on_beat(std::chrono::nanoseconds heartbeat);
  void on_link_closed() { election_.on_link_closed(); }
  /// Tells whether the link is to be replaced by that supervisor's.
  bool on_called(failover::epoch_number epoch);
  bool on_question(std::uint64_t question);

private:
  void ask_for_support(protocol::host_index host, bool has_found_silence,
                       std::function<void()> on_yes) override;
  void start_candidate(const failover::candidacy& own) override;
  void after(std::chrono::milliseconds delay, std::function<void()> action) override {
    timers_.after(delay, std::move(action));
  }
  void read_verdict();

  protocol::node_config config_;
  callbacks owner_;
  failover::host_session session_;
  failover::election election_;
  /// From a supervisor's call until its first word.
  bool is_resuming_ = false;
  int beats_without_echo_ = 0;
  auth::liveness_probe probes_;
  os::descriptor starter_;
  std::optional<os::watch> on_verdict_;
  os::timer_list timers_;
};

}  // namespace troupe::supervisor
