// How a rank finds its node supervisor, and what it is sent first.
#pragma once

#include "actors/protocol/rank_messages.hpp"

namespace troupe::protocol {

/// Holds "VERSION SOCKET". Each rank has a socket of its own, which admits one process. A name, unlike a
/// descriptor, passes through any wrapper.
inline constexpr const char* supervisor_variable = "TROUPE_SUPERVISOR";

/// What a process that mpiexec did not start sends to the supervisor that is to adopt it.
struct plea {
  std::uint32_t job;
  enclosure segment;
};

struct greeting {
  protocol::welcome welcome;
  enclosure segment;
};

}  // namespace troupe::protocol
