// The node supervisor: the parent process of a host's ranks.
#pragma once

#include "os/crypto/keyed_socket.hpp"
#include "protocol/messages/job_settings.hpp"

namespace troupe::supervisor {

/// Serves the job at the other end of `link` until that is closed, and leaves no descendant. The parent of
/// this process must adopt orphans, and kill them if this one is killed. A host other than the launcher's is
/// `leased`: it ends itself when it stops hearing from the job. Gives the exit status.
int run_node(const protocol::node_config& config, os::keyed_socket link, bool leased);

}  // namespace troupe::supervisor
