// What the tasks of a direct launch tell each other through the launcher, in two fences.
#pragma once

#include "tools/join/direct_job.hpp"
#include "tools/join/pmi_client.hpp"

namespace troupe::join {

/// What the tasks of a host learn from rank 0.
struct host_invitation {
  protocol::job_settings settings;
  /// The launcher does not encrypt. So only the host's lowest rank can read the secret, and hands it over.
  std::int32_t lowest_rank;
  std::string encrypted_secret;
  protocol::contact job_supervisor;
  protocol::host_index host;
  std::int32_t tasks;  ///< on that host
};

struct role {
  std::int32_t rank;
  /// Where the tasks of this host hand themselves over.
  std::string host_socket;
  host_invitation invitation;
  /// Of the lowest rank of each host.
  std::string secret;
  /// Of the one task on each host that starts the node supervisor.
  os::descriptor listener;
  /// Of rank 0, which also starts the job supervisor.
  std::optional<direct_job> job;
};

/// Thrown in all tasks alike, so none is left in a fence.
struct job_refused : std::runtime_error {
  using runtime_error::runtime_error;
};

/// `task` is the process that is in MPI_Init.
role wire_up(pmi_client& launcher, pid_t task);

}  // namespace troupe::join
