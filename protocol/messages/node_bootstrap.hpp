// What a node supervisor on another host reads from its standard input: a line with Troupe's version, and
// then this. So the secret is on no command line, and no shell sees the user's text.
#pragma once

#include "os/process/inheritance.hpp"
#include "protocol/messages/job_settings.hpp"

namespace troupe::protocol {

struct node_bootstrap {
  job_settings settings;
  std::string secret;
  contact launcher;
  /// One, or else all that a Slurm step starts, by their names in Slurm.
  std::vector<std::pair<std::string, host_index>> hosts;
  std::vector<std::string> environment;
  os::inherited_settings inherited;
  std::uint32_t epoch;  ///< of a detached job's supervisor
};

}  // namespace troupe::protocol
