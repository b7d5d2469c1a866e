// What a rank and the supervisors above it say to each other. All are plain aggregates, so the codec
// needs no help, and each link delivers them in order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "model/final_state.hpp"
#include "model/process_name.hpp"
#include "model/process_set.hpp"
#include "os/crypto/keyed_socket.hpp"
#include "protocol/messages/checkpoint_messages.hpp"
#include "protocol/messages/dynamic_messages.hpp"
#include "protocol/messages/healing_messages.hpp"
#include "protocol/messages/journal_notes.hpp"
#include "protocol/wire/passed_fd.hpp"

namespace troupe::protocol {

// -- Down the tree ------------------------------------------------------------------------------------------

/// A process has ended. This is the only way in which a rank learns of a failure.
struct down {
  process_id process;
  bool failed;  ///< false if it had finalized
  final_state left;
  std::int32_t signal;  ///< that ended it, or 0 if it exited
  process_name name;    ///< in its own job, if that is known
};

/// The failures that a host has heard of.
struct failure_list {
  process_set long_past;  ///< before any rank that has yet to attach was launched
  std::vector<down> recent;

  template <class Visitor>
  void for_each(Visitor visit) const {
    long_past.for_each([&](process_id id) { visit(down{id, true}); });
    for (const down& notice : recent) visit(notice);
  }
};

enum class transport_choice : std::uint8_t { automatic, tcp, ucx };

/// What the user asked of the routes between ranks.
struct route_settings {
  transport_choice between_hosts;
  bool display_at_init;      ///< --display-comm
  bool display_at_finalize;  ///< --display-comm-finalize
};

struct numa_binding {
  process_id process;
  std::uint32_t node;
};

/// The node supervisor's answer to a new rank. The host's shared memory comes with it.
struct welcome {
  process_id self;
  process_list world;
  context_id world_context;
  std::int32_t application;  ///< MPI_APPNUM
  std::int32_t universe_size;
  std::int64_t failure_timeout_ms;
  bool fault_tolerant;  ///< MPIX_FT: false only under --with-ft no
  bool may_give_up;     ///< no --with-ft was given (fault rule 17)
  /// MPI_INFO_ENV: command, argv, maxprocs, host, wdir, mpi_initial_errhandler.
  std::vector<std::pair<std::string, std::string>> environment;
  failure_list earlier_failures;
  route_settings routes;
  std::vector<std::string> host_names;  ///< indexed by `host_of`
  std::vector<process_id> parents;      ///< of a spawned world
  std::int32_t world_number = 1;        ///< as in a `process_name`
  /// The ranks of its world and host that are bound within a NUMA node, by id. Empty if the host has only
  /// one.
  std::vector<numa_binding> numa_nodes;
};

struct revoked {
  context_id context;
};

/// The end of an agreement. The `down` of each process in `absent` has arrived before it.
struct decision {
  context_id context;
  std::uint64_t round;
  /// The AND of the flags of the members before `contribution::boundary`, and of those from it on.
  std::uint32_t low_flag, high_flag;
  std::vector<process_id> absent;  ///< members that ended without contributing
  std::vector<process_id> failed;  ///< `absent`, and every other member that had failed by the decision
  bool acknowledged;               ///< whether every contributor had acknowledged all of `absent`
};

/// Each process of the rank's world has entered MPI_Finalize or failed.
struct released {};

/// A TCP socket to `peer`, authenticated and unused so far, that does not block and has TCP_NODELAY set.
/// If both sides dial, each gets two.
struct connected {
  process_id peer;
  bool dialed;  ///< whether this rank asked for it
  passed_fd socket;
  std::optional<os::traffic_keys> keys;  ///< if messages are to be encrypted
};

/// The answer to a suspicion of a process that has entered MPI_Finalize: it will ask for nothing more, so
/// nothing is owed to it.
struct written_off {
  process_id process;
};

/// Answers the `node_request` of the same number.
struct node_reply {
  std::uint64_t number;
  std::vector<passed_fd> files;
};

using to_rank = std::variant<down, revoked, decision, released, connected, dpm_outcome, reply, written_off,
                             node_reply, drain_network, body_may_run, body_is_over, move_wanted>;

// -- Up the tree --------------------------------------------------------------------------------------------

/// The rank has set a non-fatal error handler, so the job should go on after a death.
struct tolerant {};

/// The rank has told its program of these failures. Each is sent once.
struct reported {
  process_set processes;
};

/// Every live process of `members` is to get `revoked`.
struct revoke {
  context_id context;
  process_list members;
};

/// One member's part in the agreement number `round` of a communicator.
struct contribution {
  context_id context;
  std::uint64_t round;
  process_list members;
  std::uint32_t boundary;  ///< where an intercommunicator's second group starts, else the size of `members`
  std::uint32_t flag;
  std::vector<process_id> acknowledged;
};

/// The rank has entered MPI_Finalize, and waits for `released`.
struct finalizing {};

/// Ends `victims`, or else the sender's own world. The sender then waits to be killed with them.
struct abort {
  std::optional<std::vector<process_id>> victims;
  std::int32_t code;
  std::string cause;  ///< such as "MPI_Send: dest is 9, but the communicator has 4 ranks (MPI_ERR_RANK)"
};

/// Asks for a socket to a process on another host, which need not help. Both get `connected`, or else the
/// one that is left gets the other's `down`.
struct dial {
  process_id process;
};

/// A transport has lost `process` and awaits its `down`. If none comes, the process is `written_off`, or
/// else is killed after twice the failure timeout.
struct suspect {
  process_id process;
};

/// The rank uses TCP where it had chosen UCX. The user is told of the first such case in the job.
struct ucx_fallback {
  std::string cause;
};

/// A singleton is exiting, and waits only for the rest of its job.
struct leaving {};

/// Answered once mpiexec has written all that the rank has printed.
struct flush_output {};

/// Asks for the memory of a window, which `owner` has open. Ranks in namespaces of their own cannot open it.
struct open_window_file {
  process_id owner;
  std::int32_t descriptor;
};

/// For the node supervisor itself, which always answers.
struct node_request {
  using subject = std::variant<flush_output, open_window_file, take_parts, open_checkpoint_socket>;

  std::uint64_t number;
  subject wanted;
};

using from_rank = std::variant<tolerant, body_report, reported, revoke, contribution, finalizing, abort, dial,
                               suspect, ucx_fallback, dynamic_request, journal_note, node_request, leaving,
                               rank_held, handles_failures, keep_parts>;

}  // namespace troupe::protocol
