// Who has been silent for too long (fault rule 21). Time in which the watcher itself did not run does not
// count, so a loaded or suspended host accuses nobody.
#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "protocol/messages/job_settings.hpp"
#include "protocol/messages/timing.hpp"

namespace troupe::detector {

using duration = std::chrono::steady_clock::duration;
using instant = std::chrono::steady_clock::time_point;

/// All spans follow from the failure timeout.
struct timing {
  static constexpr int beats_in_a_timeout = protocol::beats_in_a_timeout;

  duration failure_timeout;

  [[nodiscard]] duration heartbeat() const {
    return (failure_timeout + duration(beats_in_a_timeout - 1)) / beats_in_a_timeout;
  }
  [[nodiscard]] duration lease() const {
    return failure_timeout - (beats_in_a_timeout - protocol::beats_in_a_lease) * heartbeat();
  }
  /// A host that nobody hears is declared lost before another host complains of it.
  [[nodiscard]] duration between_hosts() const { return failure_timeout + failure_timeout / 6; }
  /// Of a pause in the watcher itself, no more than this counts.
  [[nodiscard]] duration longest_step() const { return failure_timeout / 6; }
  /// TCP's backoff at most doubles an outage. A link that is silent for this long is broken, whatever probes
  /// say.
  static constexpr int most_beats_on_probes = 4 * beats_in_a_timeout;
};

class heartbeat_monitor {
public:
  /// `tick` is to be called once in each heartbeat.
  heartbeat_monitor(timing spans, instant now) : spans_(spans), last_tick_(now) {}

  void watch(protocol::host_index peer, duration limit) { peers_[peer] = {limit}; }
  void forget(protocol::host_index peer) { peers_.erase(peer); }
  void heard(protocol::host_index peer);
  /// The peers that have now reached their limit. They are forgotten.
  std::vector<protocol::host_index> tick(instant now);
  /// Those that have less than half a timeout left.
  [[nodiscard]] std::vector<protocol::host_index> overdue() const;

private:
  struct watched {
    duration limit;
    duration silence{};
    bool heard = true;  ///< since the last tick
  };

  timing spans_;
  instant last_tick_;
  std::map<protocol::host_index, watched> peers_;
};

}  // namespace troupe::detector
