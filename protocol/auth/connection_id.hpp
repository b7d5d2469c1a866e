// What a connection between two supervisors is for. The caller states it in the handshake.
#pragma once

#include "protocol/messages/job_settings.hpp"

namespace troupe::auth {

/// Stands for the job supervisor where a host is expected.
inline constexpr protocol::host_index the_job = ~protocol::host_index{0};

/// Stands for the caller, where a process is expected, on a link of the relay tree.
inline constexpr process_id the_relay{~std::uint64_t{0}};
/// The same, on a connection that only asks whether the callee is there.
inline constexpr process_id the_probe{~std::uint64_t{1}};
/// The same, on a connection that carries process images.
inline constexpr process_id the_image_copy{~std::uint64_t{2}};

/// The same, on a connection of the `troupe` command to a detached job.
inline constexpr process_id the_control_client{~std::uint64_t{3}};
/// The same, on a connection that asks for the job's secret. Its caller knows only `token_of` the secret.
inline constexpr process_id the_secret_request{~std::uint64_t{4}};

/// Without processes, it is for the supervisors themselves.
struct connection_id {
  protocol::host_index caller, callee;
  process_id from{}, to{};
};

}  // namespace troupe::auth
