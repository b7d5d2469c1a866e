// Where the ranks of a lost host go when a job is rolled back.
#pragma once

#include "actors/spawner/placement/placement.hpp"

namespace troupe::spawner {

/// Moves each rank whose host is lost or being drained, or is none of `hosts`, to the one with the most free
/// slots, and binds all ranks anew. Ranks whose `originals` name one host share memory, and so stay together.
/// Without `originals` they move one by one. Throws std::invalid_argument if they cannot be placed.
void relocate(placement& where, const std::vector<process_id>& originals, const std::vector<host_view>& hosts,
              const placement_policy& policy);

/// Removes as many ranks of lost hosts as the other hosts have no free slots for, but never all ranks, and
/// numbers the rest anew.
void drop_ranks_without_slots(placement& where, const std::vector<host_view>& hosts,
                              const placement_policy& policy);

}  // namespace troupe::spawner
