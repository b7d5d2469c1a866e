// The job supervisor: the root of the tree, in mpiexec.
#pragma once

#include "actors/spawner/launch/launch_agents.hpp"
#include "actors/supervisor/job/checkpoints/checkpoint_directory.hpp"
#include "actors/supervisor/job/console/output_format.hpp"
#include "failover/job_directory.hpp"
#include "inspection/format/inspection_settings.hpp"

namespace caf {
class actor_system;
}

namespace troupe::supervisor {

/// Of mpiexec --detach.
struct detachment {
  explicit detachment(const std::string& path) : directory(path) {}

  failover::job_directory directory;
  failover::state_log log{directory};
  /// Absent for the first supervisor.
  std::optional<failover::candidacy> takeover;
  /// Gets a byte once the ranks have been started.
  os::descriptor on_started;
};

/// Of a job whose ranks another launcher has started. They have started the node supervisors in turn.
struct direct_launch {
  std::vector<protocol::host_index> host_of_rank;
  os::descriptor first_link;  ///< to the node supervisor of this host, which is the first
  auth::port port;            ///< not open if there is no other host
};

struct job_request {
  protocol::job_settings settings;
  spawner::world_request first_world;
  spawner::agent_settings agents;
  output_format output;
  bool report_bindings = false, reports_ends = false;
  std::optional<std::chrono::milliseconds> time_limit;
  inspection::inspection_settings inspection;
  std::optional<protocol::singleton_process> adopted;
  /// These count only with `settings.heal`.
  heal_request heal;
  std::shared_ptr<checkpoint_directory> checkpoints;
  spawner::host_list spare_hosts;
  std::string discovery_command;
  spawner::host_list discovered_hosts;  ///< what it printed before the launch
  std::shared_ptr<detachment> detached;
  std::shared_ptr<direct_launch> direct;

  [[nodiscard]] checkpoint_directory::command commands() const {
    checkpoint_directory::command all;
    for (const auto& each : first_world.programs) all.push_back(each.program.arguments);
    return all;
  }
  /// What the later supervisors of a detached job are given.
  auto saved_fields() {
    return std::tie(settings, first_world, agents, output, reports_ends, time_limit, inspection.chaos,
                    inspection.seed, heal.takes_checkpoints, heal.interval, heal.crash_limit,
                    discovery_command);
  }
};

/// Runs the job, with this process's standard streams and signals as its own, and gives the exit status.
/// `on_start` may add actors of its own beside the tree.
int run_job(const job_request& request, const std::function<void(caf::actor_system&)>& on_start = {});

}  // namespace troupe::supervisor
