// What the job supervisors of two connected jobs say to each other. To each, the other is a peer job.
#pragma once

#include "protocol/messages/tree_messages.hpp"

namespace troupe::protocol {

/// The first message on a connection, each way.
struct peer_hello {
  std::uint32_t job;
  std::int64_t failure_timeout_ms;
  std::string port;  ///< the name of a port, by which others can reach the sender
};

/// The first of the sender's news. All later news follows on the same connection.
struct peer_state {
  std::string key_half;  ///< of the secret with which the two jobs' hosts connect to each other
  std::vector<process_id> running;
  std::vector<std::uint32_t> last_serials;  ///< of each host, to tell an ended process from a future one
};

/// A port of a third job that the next message involves, and to which the receiver may have no link yet.
struct peer_referral {
  std::string port;
};

/// From here on the sender takes all processes of that job for failed, and so must the receiver.
struct peer_lost {
  std::uint32_t job;
};

struct processes_started {
  std::vector<process_id> processes;
};

/// It takes part in no more agreements.
struct process_finalizing {
  process_id process;
};

/// A group waits at one of the receiver's ports. It is owed one `dpm_outcome`, which only the receiver
/// decides.
struct connect_request {
  context_id operation;
  std::string port;
  std::vector<process_id> members;
  std::uint32_t job;  ///< that waits for the `dpm_outcome`
};

/// From a member of an operation that the receiver decides, since the root is one of the receiver's
/// processes.
struct from_member {
  process_id member;
  std::variant<dpm_enter, dpm_cancel> message;
};

/// The answer to those. Where more than two jobs take part, each also passes a success on to the others.
struct to_members {
  process_list members;
  dpm_outcome outcome;
};

/// All that one job's members contribute to an agreement, and which members it knows to be gone.
struct job_part {
  std::uint32_t job;
  partial_agreement fold;
  std::vector<process_id> gone;
};

struct joint_agreement_step {
  std::vector<job_part> parts;
};

using to_peer_job =
    std::variant<heartbeat, peer_hello, peer_state, peer_referral, peer_lost, processes_started,
                 process_finalizing, down, host_contacts, revoke, joint_agreement_step, connect_request,
                 dpm_cancel, dpm_outcome, from_member, to_members>;

}  // namespace troupe::protocol
