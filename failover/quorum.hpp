// How many hosts still follow a detached job's supervisor. It may renew leases only from the time when most
// did, since the others may have elected another, which waits only for leases that began before then.
#pragma once

#include <chrono>
#include <deque>
#include <map>

#include "protocol/messages/tree_messages.hpp"

namespace troupe::failover {

class quorum {
public:
  using instant = std::chrono::steady_clock::time_point;

  void add(protocol::host_index host, instant followed_at) { hosts_[host] = {followed_at}; }
  void remove(protocol::host_index host) { hosts_.erase(host); }
  [[nodiscard]] bool contains(protocol::host_index host) const { return hosts_.contains(host); }

  /// The first word on a new link counts as the echo of heartbeat 0.
  void on_echo(protocol::host_index host, std::uint64_t number, instant now);
  /// The host has followed until the last echo that it heard was sent. When the heartbeat arrives says
  /// nothing, since it may have been held up.
  void on_heartbeat(protocol::host_index host, const protocol::heartbeat& beat);

  /// Takes time for each host, so it is called once in a heartbeat, and when hosts come or go.
  void count();
  /// When more than half of the hosts last followed.
  [[nodiscard]] instant most_since() const { return most_; }
  [[nodiscard]] bool has_half_since(instant time) const { return half_ >= time; }
  [[nodiscard]] bool has_any_since(instant time) const { return any_ >= time; }

private:
  struct member {
    instant followed_at;
    /// Those that it is not known to have heard, by the number of their heartbeat.
    std::deque<std::pair<std::uint64_t, instant>> echoes;
    std::uint64_t next_echo = 0;
  };

  std::map<protocol::host_index, member> hosts_;
  instant most_, half_, any_;
};

}  // namespace troupe::failover
