// The srun commands that mpiexec runs inside an allocation.
#pragma once

#include "actors/spawner/hosts/slurm_job.hpp"

namespace troupe::spawner {

/// A task on each host, which has all that the job has there, and outlives the others.
struct host_step {
  std::vector<std::string> hosts;
  std::vector<std::string> srun;  ///< up to the program
};
/// One for each component of the job, or for each host if their generic resources differ.
std::vector<host_step> steps_for(const std::vector<std::string>& hosts, const gres_by_host& gres);

/// Up to the program: one task that holds no resources, if possible on this host.
std::vector<std::string> srun_of_one_task();

/// This process's variables, divided by whether srun may see them.
struct step_environment {
  std::vector<std::string> of_srun;
  /// srun would take these as options, but they describe the ranks and not the step's tasks. So the hosts
  /// get them from mpiexec.
  std::vector<std::string> of_ranks;
};
step_environment environment_for_step();

}  // namespace troupe::spawner
