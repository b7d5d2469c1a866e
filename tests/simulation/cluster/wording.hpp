// Any message as a line of a trace.
#pragma once

#include <string>

#include "protocol/messages/peer_job_messages.hpp"

namespace troupe::simulation {

/// What the names in a job begin with, such as "j1.". Empty for job 0, which runs alone.
std::string prefix_of_job(std::uint32_t job);
/// Such as "p2.5", for the fifth process of host 2.
std::string describe(process_id id);
std::string describe(context_id context);
std::string describe(const std::vector<process_id>& processes);

/// Such as "down(p2.5 1 ...)": the name of the message, and its fields in order.
std::string describe(const protocol::to_job& message);
std::string describe(const protocol::to_node& message);
std::string describe(const protocol::welcome& message);
std::string describe(const protocol::to_child& message);
std::string describe(const protocol::to_parent& message);
std::string describe(const protocol::to_rank& message);
std::string describe(const protocol::from_rank& message);
std::string describe(const protocol::to_peer_job& message);

}  // namespace troupe::simulation
