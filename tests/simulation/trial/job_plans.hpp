// The random jobs of simulated runs, and how long they may take.
#pragma once

#include "tests/simulation/cluster/cluster.hpp"
#include "tests/simulation/cluster/simulated_transport.hpp"

namespace troupe::simulation {

/// Far more than any run needs once its faults have stopped.
inline constexpr int timeouts_to_end_in = 40;
inline constexpr std::uint64_t most_steps = 2'000'000;

job_plan any_job(random_source& random, int most_ranks);
route_limits any_route_limits(random_source& random);

}  // namespace troupe::simulation
