// What the job supervisors of two connected jobs, which are allies, say to each other.
#pragma once

#include "actors/protocol/tree_messages.hpp"

namespace troupe::protocol {

/// The first message on a link, each way.
struct introduction {
  std::uint32_t job;
  std::string share;  ///< the sender's half of the secret with which the two jobs' hosts call each other
  std::int64_t failure_timeout_ms;
  std::vector<process_id> running;
};

struct births {
  std::vector<process_id> processes;
};

/// A group waits at one of the receiver's ports. It is owed one `met`, which only the receiver decides.
struct knock {
  context_id meeting;
  std::string port;
  std::vector<process_id> members;
};

/// All that the sender's members contribute to an agreement, and which members it knows to be gone.
struct joint_ballot {
  ballot part;
  std::vector<process_id> gone;
};

using to_ally =
    std::variant<heartbeat, introduction, births, down, roster, revoke, joint_ballot, knock, withdraw, met>;

}  // namespace troupe::protocol
