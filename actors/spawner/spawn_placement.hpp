// Where the processes of a spawn go: into the slots that are free at that moment.
#pragma once

#include "actors/spawner/placement.hpp"

namespace troupe::spawner {

/// Reads the info keys of `wish`, and gives `hosts` those that it adds. The job's `first` world supplies
/// the defaults. Throws std::invalid_argument, and then changes nothing.
world_request plan_spawn(const protocol::spawn_wish& wish, std::vector<process_id> parents,
                         protocol::host_index root_host, const world_request& first,
                         std::vector<host_view>& hosts);

/// Records the slots that the first world's host lists give to `hosts`.
void note_slots(const world_request& first, std::vector<host_view>& hosts);

/// Throws std::invalid_argument if the request cannot be met.
placement place_spawn(const world_request& request, const std::vector<host_view>& hosts);

}  // namespace troupe::spawner
