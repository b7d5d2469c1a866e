// A process that mpiexec did not start has to start its own supervisors. A singleton has none until it needs
// one, as for a spawn, and then starts troupe-adopter. A task of another launcher starts troupe-join.
#pragma once

#include "actors/rank/rank_actor.hpp"
#include "actors/rank/startup/other_launchers.hpp"
#include "os/io/descriptor.hpp"

namespace troupe {

/// Gives the link on which the greeting will come. If this process ends before MPI_Finalize, the job is
/// stopped.
os::descriptor start_adopter(rank_actor& rank, const shm::segment& memory);

/// Returns when all of the launcher's tasks have called it. Gives the link on which the greeting will come.
os::descriptor join_launcher(launcher_interface interface);

/// After either of those. If this process exits after MPI_Finalize, it first waits for the rest of the job,
/// as mpiexec would. A launcher may kill a host's supervisors once the tasks there have ended.
void await_job_at_exit(rank_actor& rank);

}  // namespace troupe
