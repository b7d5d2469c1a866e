// What a node supervisor on another host reads from its standard input: a line with Troupe's version, and
// then a `node_input`. So the secret is on no command line, and no shell sees the user's text.
#pragma once

#include "os/process/inheritance.hpp"
#include "protocol/messages/job_settings.hpp"

namespace troupe::protocol {

/// One, or else all that a Slurm step starts, by their names in Slurm.
using invited_hosts = std::vector<std::pair<std::string, host_index>>;

struct node_bootstrap {
  job_settings settings;
  std::string secret;
  contact launcher;
  invited_hosts hosts;
  std::vector<std::string> environment;
  os::inherited_settings inherited;
  std::uint32_t epoch;  ///< of a detached job's supervisor
};

/// For a launcher that does not encrypt its input. The node supervisor writes a line of `key_announcement`,
/// its host's index and a public key to its output, calls with the token, and gets the secret encrypted to
/// that key.
struct encrypted_bootstrap {
  contact launcher;
  invited_hosts hosts;
  std::string token;
  std::string bootstrap;  ///< under the secret
};

inline constexpr std::string_view key_announcement = "troupe-node-key";

using node_input = std::variant<node_bootstrap, encrypted_bootstrap>;

}  // namespace troupe::protocol
