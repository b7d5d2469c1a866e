// The options that map, rank and bind, in the words of Open MPI and MPICH.
#pragma once

#include "tools/mpiexec/options/draft.hpp"

namespace troupe::mpiexec {

void map_by(draft& to, std::string_view policy);
void rank_by(draft& to, std::string_view policy);
void bind_to(draft& to, std::string_view policy);
void ranks_per_host(draft& to, std::string_view count);
void choose_cpus(draft& to, std::string_view list);
void default_slots(draft& to, std::string_view count);

/// It may set `hosts.sequence`.
void complete_placement(draft& to);

}  // namespace troupe::mpiexec
