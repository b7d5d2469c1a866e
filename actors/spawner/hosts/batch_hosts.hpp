// The hosts and slots that PBS, LSF and Grid Engine give a job. Each list is empty outside such a job.
#pragma once

#include "actors/spawner/hosts/host_list.hpp"

namespace troupe::spawner {

bool is_under_pbs();
bool is_under_lsf();
bool is_under_grid_engine();

/// Also of Torque.
host_list pbs_allocation();
host_list lsf_allocation();
host_list grid_engine_allocation();

}  // namespace troupe::spawner
