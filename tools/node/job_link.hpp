// Both ends of the life of a host's TCP connection to the job supervisor.
#pragma once

#include "os/crypto/keyed_socket.hpp"
#include "protocol/messages/node_bootstrap.hpp"

namespace troupe {

/// Announces a public key on the standard output, and gets the job's secret encrypted to it.
std::string fetch_secret(const protocol::encrypted_bootstrap& given, protocol::host_index host);

/// Calls as `config.host`, and notes in `config.launcher` which address has answered.
os::keyed_socket connect_to_job(const protocol::contact& job_supervisor, protocol::node_config& config);

/// For a host that has ended by itself. If the link were closed at once, the job supervisor's next word would
/// reset it, and lose a `shutdown_ack` that is still on its way.
void await_hangup(const os::keyed_socket& link, const protocol::job_settings& settings);

}  // namespace troupe
