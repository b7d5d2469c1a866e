// The default binding: a host's cores, shared out evenly.
#pragma once

#include "actors/spawner/placement/parts.hpp"

namespace troupe::spawner {

/// For at least one rank, and no more than there are cores. None gets more than `most_each` cores.
std::vector<cpu_list> even_shares(core_run cores, std::size_t ranks, std::size_t most_each);

}  // namespace troupe::spawner
