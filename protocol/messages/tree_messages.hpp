// What the job supervisor and a node supervisor say to each other.
#pragma once

#include <csignal>

#include "os/process/exit_status.hpp"
#include "protocol/messages/inspection_messages.hpp"
#include "protocol/messages/relay_messages.hpp"

namespace troupe::protocol {

/// Worlds are numbered in the order of their start.
using world_index = std::uint32_t;
enum class stream : std::uint8_t { out, err };

/// The node supervisor sends it, and the job supervisor's echo renews its lease.
struct heartbeat {
  std::uint64_t number;
  /// In a relay tree: how many broadcasts the host has, or in the echo how many of its messages have come.
  std::uint64_t received;
  bool is_fed;  ///< whether its parent has passed on the latest of those broadcasts
  /// In a detached job: how many of the other side's messages need not be sent again.
  std::uint64_t acknowledged = 0;
  /// In a detached job, in heartbeats. Up: since the last one that was echoed. Down: since most hosts were
  /// known to follow this job supervisor. The echo is worth that much less.
  std::uint64_t age = 0;
};

/// Down: the job's new failure timeout. Up: the host's lease is now as short as that requires.
struct timeout_changed {
  std::int64_t milliseconds;
};

// -- Down the tree ------------------------------------------------------------------------------------------

/// Asks for `ready`. A host opens its port only once it is `networked`.
struct topology_query {
  bool networked;
  /// On its own host, the job supervisor finds them while the node supervisor sets itself up.
  std::optional<host_processors> processors;
};

struct host_contacts {
  std::vector<std::pair<host_index, contact>> hosts;
};

/// By index. It comes before any launch that could use them.
struct host_names {
  std::vector<std::string> names;
};

struct host_gone {
  host_index host;
};

struct program {
  std::vector<std::string> arguments;
  std::string directory;
  /// NAME=VALUE, or NAME to remove it, laid over the node supervisor's. The last one wins.
  std::vector<std::string> environment;
  std::int32_t count;                 ///< 0: as many as there are slots
  std::string search_path;            ///< folders that come before PATH
  std::string initial_error_handler;  ///< empty: the world's
};

struct world_description {
  world_index index;
  process_list members;
  context_id context;
  std::vector<program> programs;
  std::string origin;  ///< the working directory of whoever asked for the world
  std::string initial_error_handler;
  std::int32_t universe_size;
  std::vector<process_id> parents;
};

/// Where one rank runs.
struct rank_placement {
  std::int32_t rank;
  host_index host;
  std::int32_t program;
  std::vector<std::uint32_t> cpus;  ///< empty: not bound
};

/// The ranks are those on the receiver's host.
struct launch {
  world_description world;
  std::vector<rank_placement> ranks;
  std::vector<process_id> processes;  ///< in the order of `ranks`
  std::string host_name;
  launch_origin origin;
};

/// Restores the ranks of a launch that may come, up to where they would go on. Nothing is reported of them.
struct start_spares {
  launch order;
};

/// Those on other hosts are ignored.
struct to_processes {
  process_list processes;
  to_rank message;
};

struct kill_processes {
  std::vector<process_id> processes;
};

/// For all processes. SIGSTOP also suspends the lease, until SIGCONT.
struct pass_signal {
  std::int32_t number;
};

/// For one rank of the first world. No text means the end. Each is answered by `input_taken`.
struct input {
  std::string text;
};

struct output_taken {
  stream from;
  std::uint64_t bytes;
};

/// Another job is connected to this one, and has these hosts. If it is new, answered by
/// `peer_job_listener_opened`.
struct peer_job_connected {
  std::uint32_t job;
  std::string secret;
  host_contacts hosts;
};

struct peer_job_ended {
  std::uint32_t job;
};

/// The job is over. Answered by `shutdown_ack`.
struct shutdown {};

/// The first word of a job supervisor that has taken over. Answered by `link_resumed`, and by the host's
/// messages after the `consumed` ones.
struct resume_link {
  std::uint64_t consumed;
  contact reachable_at;
};

/// The host is no longer part of a detached job, so it looks for no other job supervisor.
struct dismissed {};

/// A bare `down` is for every rank of the host.
using to_node =
    std::variant<heartbeat, topology_query, host_contacts, host_gone, launch, down, to_processes,
                 kill_processes, pass_signal, input, output_taken, peer_job_connected, peer_job_ended,
                 inspect_ranks, kill_node, shutdown, host_names, parent_assignment, broadcast_envelope,
                 unicast_envelope, timeout_changed, checkpoint_order, start_spares, resume_link, dismissed>;

// -- Up the tree --------------------------------------------------------------------------------------------

struct ready {
  host_processors processors;
  contact reachable_at;
};

struct launch_failed {
  world_index world;
  std::string cause;
  std::int32_t status;
};

struct attached {
  process_id process;
  std::int32_t pid;
};

/// How far a process had come with MPI when it ended.
enum class progress : std::uint8_t { never_used, in_use, finalized };

/// The process is gone, and all that it sent or wrote has been passed on.
struct ended {
  process_id process;
  std::int32_t pid;
  progress reached;
  std::optional<os::exit_status> status;  ///< absent if a wrapper kept it
  final_state left;
  bool is_wrapped = false;
  process_name name;

  [[nodiscard]] down notice(bool failed) const {
    // A wrapper passes a signal on as 128 more than its number, and one that outlives its rank does not say.
    const int number = status.value_or(os::exit_status{.signal = SIGKILL}).number();
    return {process, failed, left, number > 128 && number < 128 + NSIG ? number - 128 : 0, name};
  }
};

struct from_process {
  process_id process;
  /// What a node supervisor passes on. The rest of `from_rank` ends there.
  using content = std::variant<tolerant, body_report, reported, revoke, finalizing, abort, suspect,
                               ucx_fallback, dynamic_request, journal_note, handles_failures>;

  content message;
};

/// Contributions to one agreement, folded.
struct partial_agreement {
  context_id context;
  std::uint64_t round;
  process_list members;
  process_list contributors;
  std::uint32_t low_flag, high_flag;
  std::vector<process_id> acknowledged;  ///< by every contributor; sorted
};

/// Whole lines, unless one was long in coming. Each is answered by `output_taken`.
struct output {
  world_index world;
  std::int32_t rank;
  stream from;
  std::string text;
};

struct input_taken {};

/// The sender has not heard from `host` for the failure timeout.
struct unreachable {
  host_index host;
};

/// Where the hosts of a connected job can call the sender, unless there is a problem.
struct peer_job_listener_opened {
  std::uint32_t job;
  contact reachable_at;
  std::string problem;
};

/// A rank has died of SIGKILL, and the kernel has lately killed a process for lack of memory.
struct out_of_memory {};

/// The node supervisor is about to end, and leaves no process. If no `shutdown` came, `cause` says why.
struct shutdown_ack {
  std::string cause;
};

struct link_resumed {
  std::uint64_t received;
};

/// In a detached job: all ranks that the host was told to launch have been started.
struct launched {};

using to_job = std::variant<heartbeat, ready, launch_failed, attached, ended, from_process, partial_agreement,
                            output, input_taken, unreachable, peer_job_listener_opened, inspection_result,
                            crash_stack, out_of_memory, shutdown_ack, bundle, timeout_changed,
                            checkpoint_report, link_resumed, launched>;

}  // namespace troupe::protocol
