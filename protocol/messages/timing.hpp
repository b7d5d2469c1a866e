// The failure timeout and a host's lease, in heartbeats.
#pragma once

namespace troupe::protocol {

inline constexpr int beats_in_a_timeout = 36;
/// A host that is cut off stops its ranks before anyone can declare it lost. It outlasts a cut of 80% of the
/// timeout, with a heartbeat lost at each end and time for a probe.
inline constexpr int beats_in_a_lease = beats_in_a_timeout - 4;

}  // namespace troupe::protocol
