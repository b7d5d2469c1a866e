// Files that name a host for each rank.
#pragma once

#include "tools/mpiexec/options/draft.hpp"

namespace troupe::mpiexec {

/// Lines such as "rank 0=node1 slot=1:0-2".
void read_rank_file(draft& to);
/// A host on each line. Without a `path`, the hosts that the first program names.
void read_sequence(draft& to, const std::string& path);

}  // namespace troupe::mpiexec
