// What holds for a whole job, and what its supervisors know of its hosts.
#pragma once

#include <algorithm>
#include <chrono>
#include <map>

#include "protocol/messages/rank_messages.hpp"

namespace troupe::protocol {

/// A host's number in its job, as `host_of` gives it.
using host_index = std::uint32_t;
inline constexpr std::size_t max_hosts = std::size_t{1} << host_bits;
inline constexpr std::int32_t max_world_size = 1 << 20;

/// What follows a death (fault rule 18).
enum class fault_policy : std::uint8_t { automatic, go_on, stop };

/// Of --encrypt. It concerns only the connections between ranks: the supervisors' are always encrypted.
enum class encryption_policy : std::uint8_t { automatic, all, control };

struct network_settings {
  std::uint16_t first_port = 0, last_port = 0;  ///< 0: any
  /// Interfaces, by name or as subnets. If `included` is empty, all but the `excluded` are used.
  std::vector<std::string> included, excluded;
  encryption_policy encryption = encryption_policy::automatic;
};

struct stream_settings {
  std::size_t input_rank = 0;
  bool merges_errors = false;  ///< whether a rank's stderr is its stdout

  /// The rank of the first world that reads mpiexec's input. That world may shrink as it heals.
  [[nodiscard]] std::size_t reader_among(std::size_t ranks) const { return std::min(input_rank, ranks - 1); }
};

/// Of mpiexec --heal.
struct heal_settings {
  std::string directory;  ///< where all hosts keep the images; empty if each holds its own
};

struct job_settings {
  std::uint32_t job = 0;
  fault_policy on_death = fault_policy::automatic;
  std::int64_t failure_timeout_ms = 30'000;
  /// Takes the place of that once a rank heals. Absent if the user has chosen.
  std::optional<std::int64_t> healing_timeout_ms;
  route_settings routes{};
  network_settings network;
  bool terminal_output = false;
  /// A job with more hosts than this has a relay tree.
  std::uint32_t fan_out = max_hosts;
  std::optional<heal_settings> heal;
  std::string directory;  ///< of --detach, or empty
  /// Slurm or another launcher may send a signal for the ranks to their supervisors too, or to those alone.
  bool launcher_signals_ranks = false;
  stream_settings streams;
  /// Whether hosts describe their processors with hwloc, which is slower and tells more.
  bool uses_hwloc = false;

  [[nodiscard]] bool is_detached() const { return !directory.empty(); }
  [[nodiscard]] std::chrono::milliseconds failure_timeout() const {
    return std::chrono::milliseconds(failure_timeout_ms);
  }
  /// Both supervisors ask this. A node supervisor knows only of its own ranks' error handlers, so when it
  /// gets a yes, the job supervisor gets one too.
  [[nodiscard]] bool goes_on_after_a_death(bool some_rank_is_tolerant) const {
    return on_death == fault_policy::go_on || (on_death == fault_policy::automatic && some_rank_is_tolerant);
  }
};

/// Where a supervisor listens. Not all of the addresses need lead there.
struct contact {
  std::uint16_t port = 0;
  std::vector<std::string> addresses;
};

/// A core of which the job may use at least one processor.
struct core {
  static constexpr std::uint32_t unknown = UINT32_MAX;

  std::vector<std::uint32_t> cpus;
  std::uint32_t package, numa_node;
  /// Each is the same for cores that share that cache.
  std::uint32_t l3cache = unknown, l2cache = unknown, l1cache = unknown;
};

/// What a job may use of a host.
struct host_processors {
  std::vector<core> cores;  ///< those of a package, a NUMA node or a cache stand together
  /// How many processors' worth of time its cgroup allows, if that is limited.
  std::optional<std::uint32_t> quota;

  /// How many processes can poll at once.
  [[nodiscard]] std::size_t usable_cpus() const {
    std::size_t cpus = 0;
    for (const core& each : cores) cpus += each.cpus.size();
    return std::min<std::size_t>(cpus, quota.value_or(UINT32_MAX));
  }
};

/// A process that runs already, and is to be the job's first rank. The descriptors are inherited.
struct singleton_process {
  std::int32_t pid;
  int link;
  std::vector<int> segment;
};

/// A rank that another launcher has started. The descriptor is inherited.
struct launched_task {
  std::int32_t pid;
  int link;
};

/// All that a node supervisor needs in order to start.
struct node_config {
  job_settings settings;
  host_index host;
  std::string secret;
  std::optional<singleton_process> adopted;
  contact launcher;            ///< for a host other than mpiexec's
  int candidate_starter = -1;  ///< in a detached job, a socket to the process that starts job supervisors
  std::uint32_t epoch = 0;     ///< of the job supervisor
  std::map<std::int32_t, launched_task> tasks;  ///< in a direct launch, by rank
};

}  // namespace troupe::protocol
