// A simulated run of several jobs, which connect and then work as one.
#pragma once

#include "tests/simulation/trial/trial.hpp"

namespace troupe::simulation {

/// Gives what went wrong, or nothing.
std::string run_connected_jobs(std::uint64_t seed, const line_writer& trace, tally& total);

}  // namespace troupe::simulation
