// One host's part of a direct launch: it takes over the tasks, and runs their supervisors.
#pragma once

#include "tools/join/wire_up.hpp"

namespace troupe::join {

/// What a task gives to the one that starts its host's supervisor.
struct handover {
  std::int32_t rank;
  std::int32_t pid;
  protocol::passed_fd link;
  /// Closed when the job is over. The task waits for that before it exits.
  protocol::passed_fd end_of_job;
  std::string secret;  ///< empty, but for one task of the host
};

void hand_over(const std::string& host_socket, const handover& task);

/// Starts the supervisors, in processes that outlive this one.
void start_host(role& own, handover first);

}  // namespace troupe::join
