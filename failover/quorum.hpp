// How many hosts still follow a detached job's supervisor. It may renew leases only from the time when most
// did, since the others may have elected another, which waits only for leases that began before then.
#pragma once

#include <algorithm>
#include <chrono>
#include <map>

#include "protocol/messages/tree_messages.hpp"

namespace troupe::failover {

class quorum {
public:
  using instant = std::chrono::steady_clock::time_point;

  void add(protocol::host_index host, instant followed_at) { followed_at_[host] = followed_at; }
  void remove(protocol::host_index host) { followed_at_.erase(host); }
  /// A host follows only as long as it hears the echoes.
  void on_heartbeat(protocol::host_index host, const protocol::heartbeat& beat, instant now,
                    std::chrono::nanoseconds heartbeat) {
    if (const auto found = followed_at_.find(host); found != followed_at_.end())
      found->second = now - static_cast<std::int64_t>(beat.age) * heartbeat;
  }

  /// Takes time for each host, so it is called once in a heartbeat, and when hosts come or go.
  void count() {
    std::vector<instant> all;
    all.reserve(followed_at_.size());
    for (const auto& [host, time] : followed_at_) all.push_back(time);
    if (all.empty()) return;
    std::ranges::sort(all, std::greater());
    most_ = all[all.size() / 2];
    half_ = all[(all.size() - 1) / 2];
  }
  /// For an echo, in heartbeats.
  [[nodiscard]] std::uint64_t age(instant now, std::chrono::nanoseconds heartbeat) const {
    return (now - most_) / heartbeat + 1;
  }
  [[nodiscard]] bool has_half_since(instant time) const { return half_ >= time; }

private:
  std::map<protocol::host_index, instant> followed_at_;
  /// When more than half of the hosts last followed, and when at least half did.
  instant most_, half_;
};

}  // namespace troupe::failover
