// Which processors of a host each of its ranks gets. What cannot be done throws std::invalid_argument.
#pragma once

#include "actors/spawner/placement/placement.hpp"

namespace troupe::spawner {

/// How many ranks can each have `cores_each` units of their own.
std::size_t room_on(const host_view& host, const placement_policy& policy);

/// Sets `cpus` of all the ranks on `host`, which are in ascending order.
void assign_cpus(const std::vector<protocol::rank_placement*>& ranks, const host_view& host,
                 const placement_policy& policy);

}  // namespace troupe::spawner
