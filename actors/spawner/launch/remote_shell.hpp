// Commands that run a program on one other host: ssh, and what batch systems offer in its place.
#pragma once

#include "actors/spawner/launch/launch_agents.hpp"

namespace troupe::spawner {

/// PBS starts its tasks without one.
bool passes_input(const agent_settings& settings);
/// Such a launcher also brings back its task's output. Any other is trusted as ssh is.
bool sends_input_in_clear(const std::string& program);

std::vector<std::string> remote_command(const host_view& host, const agent_settings& settings,
                                        const std::vector<std::string>& command);

}  // namespace troupe::spawner
