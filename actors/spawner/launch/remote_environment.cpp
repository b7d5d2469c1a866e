#include "actors/spawner/launch/remote_environment.hpp"

#include <algorithm>
#include <span>

#include "os/host.hpp"

namespace troupe::spawner {
namespace {

// Each is the start of an entry, so only those that end with = are whole names.
// clang-format off
constexpr const char* of_this_host[] = {
    "HOSTNAME=", "HOST=",
    "CUDA_VISIBLE_DEVICES=", "NVIDIA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=", "HIP_VISIBLE_DEVICES=",
    "GPU_DEVICE_ORDINAL=", "ZE_AFFINITY_MASK=",
    "SLURMD_NODENAME=", "SLURM_NODEID=", "SLURM_PROCID=", "SLURM_LOCALID=", "SLURM_GTIDS=", "SLURM_TASK_PID=",
    "SLURM_CPUS_ON_NODE=", "SLURM_GPUS_ON_NODE=", "SLURM_SHARDS_ON_NODE=", "SLURM_JOB_GPUS=", "SLURM_STEP_GPUS=",
    "SLURM_TOPOLOGY_ADDR", "SLURM_CPU_BIND", "SLURM_MEM_BIND",
    "PBS_NODENUM=", "PBS_VNODENUM=", "PBS_TASKNUM=", "PBS_MOMPORT=", "LSB_BIND_", "SGE_BINDING=", "SGE_JOB_SPOOL_DIR="};
constexpr const char* of_this_login[] = {
    "SSH_", "DISPLAY=", "XAUTHORITY=", "XDG_SESSION_", "DBUS_SESSION_", "KRB5CCNAME="};
// clang-format on

std::vector<std::string> without(std::span<const char* const> starts, std::vector<std::string> variables) {
  std::erase_if(variables, [&](const std::string& entry) {
    return std::ranges::any_of(starts, [&](const char* start) { return entry.starts_with(start); });
  });
  return variables;
}

}  // namespace

std::vector<std::string> environment_for_srun() { return without(of_this_host, os::environment()); }

std::vector<std::string> environment_for_ssh() { return without(of_this_login, environment_for_srun()); }

}  // namespace troupe::spawner
