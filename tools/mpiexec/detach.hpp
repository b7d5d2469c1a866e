// mpiexec --detach: runs the job's first supervisor in a process that outlives mpiexec.
#pragma once

#include "actors/supervisor/job/job_supervisor.hpp"

namespace troupe::mpiexec {

/// Gives 0 once the ranks have been started, or the job's status if it has ended before that.
int run_detached(supervisor::job_request job);

}  // namespace troupe::mpiexec
