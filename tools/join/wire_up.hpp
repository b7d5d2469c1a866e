// What the tasks of a direct launch tell each other through the launcher, in two fences.
#pragma once

#include "tools/join/direct_job.hpp"
#include "tools/join/pmi_client.hpp"

namespace troupe::join {

/// What the task that starts a host's supervisor learns from rank 0.
struct host_invitation {
  protocol::job_settings settings;
  std::string secret;
  protocol::contact job_supervisor;
  protocol::host_index host;
  std::int32_t tasks;  ///< on that host
};

struct role {
  std::int32_t rank;
  /// Where the tasks of this host hand themselves over.
  std::string host_socket;
  // Of the one task on each host that starts the node supervisor:
  os::descriptor listener;
  std::optional<host_invitation> invitation;
  /// Of rank 0, which also starts the job supervisor.
  std::optional<direct_job> job;
};

/// `task` is the process that is in MPI_Init.
role wire_up(pmi_client& launcher, pid_t task);

}  // namespace troupe::join
