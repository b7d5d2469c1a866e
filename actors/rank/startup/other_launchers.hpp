// Tells a true singleton from one of several ranks that another launcher, such as srun, has started. If those
// did not join each other, each would do all the work as a singleton, and succeed.
#pragma once

#include <cstdint>
#include <optional>

namespace troupe {

enum class launcher_interface : std::uint8_t { pmi, pmix };

/// Whether one of this process's ancestors has loaded an MPI library.
bool is_started_by_a_rank();

/// How to reach the launcher, or nothing if this process is meant to run alone. Throws std::runtime_error,
/// with what to run instead, if it is one of several that cannot join.
std::optional<launcher_interface> find_other_launcher();

}  // namespace troupe
