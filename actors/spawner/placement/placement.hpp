// Which rank runs on which host and cores. It follows from the request and the hosts' cores alone.
#pragma once

#include "actors/spawner/hosts/host_list.hpp"
#include "actors/spawner/placement/policy.hpp"
#include "protocol/messages/tree_messages.hpp"

namespace troupe::spawner {

struct program_request {
  protocol::program program;
  host_list hosts;
  // Only of a spawn:
  host_list added_hosts;
  std::vector<std::int32_t> soft_counts;  ///< what will do instead of the program's count; ascending
};

struct world_request {
  std::vector<program_request> programs;
  placement_policy policy;
  std::string origin;
  std::string initial_error_handler = "mpi_errors_are_fatal";
  std::int32_t universe_size = 0;   ///< 0: the number of slots
  std::vector<process_id> parents;  ///< none for the first world
};

/// A host as the job supervisor knows it.
struct host_view {
  std::string name;
  std::string user;
  protocol::host_processors processors;  ///< no cores until its node supervisor is ready
  std::optional<std::int32_t> slots;     ///< absent: one for each core
  std::int64_t working = 0, last_serial = 0;
  std::optional<std::string> loss;  ///< why it is lost
  bool is_spare = false, is_draining = false;
  std::uint16_t port = 0;

  static host_view of(const host_entry& entry) {
    return {.name = entry.name, .user = entry.user, .slots = entry.slots, .port = entry.port};
  }

  [[nodiscard]] bool is_awaited() const { return processors.cores.empty() && !loss; }
  [[nodiscard]] bool takes_ranks() const { return !loss && !is_awaited() && !is_draining; }
  /// How many ranks it takes, if a list of hosts gives it `listed` slots.
  [[nodiscard]] std::int32_t slots_under(const placement_policy& policy,
                                         std::optional<std::int32_t> listed) const;
  [[nodiscard]] std::int32_t slots_under(const placement_policy& policy) const {
    return slots_under(policy, slots);
  }
};

struct placement {
  std::vector<protocol::rank_placement> ranks;  ///< in the order of the ranks
  std::int32_t universe_size = 0;
  bool oversubscribed = false;  ///< whether some host has more ranks than processors
};

/// Adds those hosts of `request` that `hosts` lacks.
void add_hosts(const world_request& request, std::vector<host_view>& hosts);

/// Throws std::invalid_argument if the request cannot be met.
placement place(const world_request& request, const std::vector<host_view>& hosts);

/// Such as "rank 3 on node2, bound to CPUs 2-3".
std::string describe(const protocol::rank_placement& rank, const std::vector<host_view>& hosts,
                     std::int32_t world = 1);

}  // namespace troupe::spawner
