// Both ends of the life of a host's TCP connection to the job supervisor.
#pragma once

#include "os/io/descriptor.hpp"
#include "protocol/messages/job_settings.hpp"

namespace troupe {

/// Calls as `config.host`, and notes in `config.launcher` which address has answered.
os::descriptor connect_to_job(const protocol::contact& job_supervisor, protocol::node_config& config);

/// For a host that has ended by itself. If the link were closed at once, the job supervisor's next word would
/// reset it, and lose a `shutdown_ack` that is still on its way.
void await_hangup(const os::descriptor& link, const protocol::job_settings& settings);

}  // namespace troupe
