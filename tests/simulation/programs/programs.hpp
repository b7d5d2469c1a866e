// What the ranks of a job that does not heal run. All of a job's ranks have the same `seed`, and so make the
// same choices.
#pragma once

#include "tests/simulation/cluster/rank.hpp"

namespace troupe::simulation {

/// Works in rounds, as a program of ULFM does: after each it agrees, shrinks, and may spawn replacements.
void shrink_and_replace(rank& self, rank_actor& mpi, std::uint64_t seed);

}  // namespace troupe::simulation
