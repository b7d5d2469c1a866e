// How a job supervisor reaches those of other jobs: by sockets, or in the simulator.
#pragma once

#include <functional>
#include <memory>

#include "actors/spawner/port_name.hpp"
#include "protocol/messages/peer_job_messages.hpp"

namespace troupe::supervisor {

/// Destroying one closes it.
class peer_job_connection {
public:
  /// Never called from within a method. It must not destroy the connection.
  struct observer {
    virtual ~observer() = default;
    /// Only for a connection that this job has begun.
    virtual void on_open() = 0;
    virtual void on_message(protocol::to_peer_job message) = 0;
    virtual void on_closed(const std::string& cause) = 0;
    virtual void on_probe_answered() = 0;
    virtual void on_timer() = 0;
  };

  virtual ~peer_job_connection() = default;

  void report_to(observer& owner) { owner_ = &owner; }
  /// Only once it is open.
  virtual void send(const protocol::to_peer_job& message) = 0;
  /// Asks on a new connection whether the port's job lives, since this one may be held up by lost packets.
  virtual void probe(const spawner::port_name& port) = 0;
  /// Replaces any earlier timer.
  virtual void start_timer(std::chrono::nanoseconds delay) = 0;

protected:
  observer* owner_ = nullptr;
};

class peer_job_network {
public:
  using call_handler = std::function<void(std::unique_ptr<peer_job_connection>)>;

  virtual ~peer_job_network() = default;

  /// Admits the callers that have the key. Throws std::runtime_error if it cannot.
  virtual protocol::contact listen(const std::string& key, call_handler on_call) = 0;
  virtual std::unique_ptr<peer_job_connection> call(const spawner::port_name& port) = 0;
  /// Runs the action after the present event has been handled.
  virtual void defer(std::function<void()> action) = 0;
};

}  // namespace troupe::supervisor
