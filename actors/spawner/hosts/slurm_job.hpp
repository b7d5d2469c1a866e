// What Slurm says of the job that this process runs in.
#pragma once

#include <map>

#include "actors/spawner/hosts/host_list.hpp"

namespace troupe::spawner {

/// A heterogeneous job has several, and a step runs in one.
struct slurm_component {
  std::optional<std::int32_t> het_group;
  host_list hosts;  ///< without those that an earlier component has
};

/// Empty outside an allocation.
std::vector<slurm_component> slurm_components();

/// By host: the job's GPUs and other generic resources there, as srun's --gres takes them.
using gres_by_host = std::map<std::string, std::string>;

/// From the output of `scontrol --details show job`, which may also list other jobs than `job_ids`.
gres_by_host parse_slurm_gres(std::string_view details, const std::vector<std::string>& job_ids);

/// A step inherits the job's request. If that counts GPUs by the job or by the task, it does not fit a step
/// with one task on some of the hosts, and this asks Slurm what each host has. Otherwise it is empty.
gres_by_host slurm_gres();

}  // namespace troupe::spawner
