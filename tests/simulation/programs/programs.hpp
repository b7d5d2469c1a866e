// What the ranks of a job that does not heal run.
#pragma once

#include "tests/simulation/cluster/rank.hpp"

namespace troupe::simulation {

/// All ranks of a run share one, and so make the same choices.
struct program_plan {
  std::uint64_t seed;
  bool uses_windows_and_files = false;
  /// Job 1 accepts the others one by one, before the work begins.
  std::uint32_t jobs = 1;
  /// Its port, once that is open.
  std::string port;
};

/// Works in rounds, as a program of ULFM does: after each it agrees, shrinks, and may spawn replacements.
void shrink_and_replace(rank& self, rank_actor& mpi, program_plan& plan);

}  // namespace troupe::simulation
