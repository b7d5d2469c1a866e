// Which hosts each program gets: those that options name, or those of the batch system, or this one.
#pragma once

#include "tools/mpiexec/options/draft.hpp"

namespace troupe::mpiexec {

void name_hosts(draft& to, values given);
void add_host_file(draft& to, const std::string& path, spawner::bare_host meaning);
/// Such as "node[01-04]".
void add_host_ranges(draft& to, values given);
/// For each rank, the number of its host in the list.
void read_rank_map(draft& to, values given);
void choose_allocation(draft& to, values given);

/// Whether one of Open MPI's components, such as "tm,slurm", is for the batch system that mpiexec runs in.
bool names_surrounding_system(std::string_view list);
batch_system allocating_system(const draft& to);
void complete_hosts(draft& to);

}  // namespace troupe::mpiexec
