// A host's part in a detached job: its session with the job supervisor, and the election of the next.
//
// It owns no socket and no clock.
#pragma once

#include "failover/election.hpp"
#include "failover/host_session.hpp"

namespace troupe::failover {

class follower {
public:
  struct effects : election::effects {
    virtual void transmit(protocol::to_job message) = 0;
    /// Calls back if the supervisor answers on a new connection.
    virtual void probe_supervisor(std::function<void()> on_answer) = 0;
    /// The host has a new supervisor, and should send a heartbeat, whose echo may renew its lease.
    virtual void on_resumed(const protocol::contact& supervisor) = 0;
    virtual void on_dismissed() = 0;

  protected:
    ~effects() = default;
  };

  follower(protocol::host_index self, epoch_number epoch, effects& out)
      : out_(out), election_(self, epoch, out) {}

  void send(protocol::to_job message);
  /// Tells whether the message is for the node supervisor.
  bool receive(const protocol::to_node& message);
  /// Throws std::runtime_error if the host is to end.
  void on_beat(std::chrono::nanoseconds heartbeat);
  /// Likewise.
  void on_verdict(verdict news) { election_.on_verdict(news); }
  void on_link_closed() { election_.on_link_closed(); }
  /// Tells whether the link is to be replaced by that supervisor's.
  bool on_called(epoch_number epoch);
  bool supports(bool has_found_silence) { return election_.supports(has_found_silence); }

private:
  effects& out_;
  host_session session_;
  election election_;
  /// From a supervisor's call until its first word.
  bool is_resuming_ = false;
  int beats_without_echo_ = 0;
};

}  // namespace troupe::failover
