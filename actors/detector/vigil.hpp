// Who has been silent for too long (fault rule 21). Time in which the watcher itself did not run does not
// count, so a loaded or suspended host accuses nobody.
#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "actors/protocol/job_settings.hpp"

namespace troupe::detector {

using duration = std::chrono::steady_clock::duration;
using instant = std::chrono::steady_clock::time_point;

/// All spans follow from the failure timeout.
struct timing {
  duration failure_timeout;

  [[nodiscard]] duration heartbeat() const { return failure_timeout / 12; }
  /// A host that is cut off ends its ranks before anyone can declare it lost.
  [[nodiscard]] duration lease() const { return failure_timeout * 2 / 3; }
  /// A host that nobody hears is declared lost before another host complains of it.
  [[nodiscard]] duration between_hosts() const { return failure_timeout + 2 * heartbeat(); }
};

class vigil {
public:
  /// `tick` is to be called once in each `interval`.
  vigil(duration interval, instant now) : longest_step_(2 * interval), last_tick_(now) {}

  void watch(protocol::host_index peer, duration limit) { peers_[peer] = {limit}; }
  void forget(protocol::host_index peer) { peers_.erase(peer); }
  void heard(protocol::host_index peer);
  /// The peers that have now reached their limit. They are forgotten.
  std::vector<protocol::host_index> tick(instant now);

private:
  struct watched {
    duration limit;
    duration silence{};
    bool heard = true;  ///< since the last tick
  };

  duration longest_step_;
  instant last_tick_;
  std::map<protocol::host_index, watched> peers_;
};

}  // namespace troupe::detector
