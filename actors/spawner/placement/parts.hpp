// A host's processors, divided into hardware threads, cores, caches, NUMA nodes or packages.
#pragma once

#include <span>

#include "actors/spawner/placement/policy.hpp"
#include "protocol/messages/job_settings.hpp"

namespace troupe::spawner {

/// The cores of a host that a job uses.
using core_run = std::span<const protocol::core>;

const char* name_of(hardware kind);

/// A core for each hardware thread.
std::vector<protocol::core> split_into_threads(core_run cores);
/// In the order of `chosen`, which is skipped where the host has no such unit.
std::vector<protocol::core> select(core_run cores, const processor_selection& selection);

/// The CPUs of each part, in the order of the cores. None if the host has no parts of that kind.
std::vector<cpu_list> parts_of(core_run cores, hardware kind);
/// Each `count` of the parts as one. What is left over is dropped.
std::vector<cpu_list> joined(const std::vector<cpu_list>& parts, std::size_t count);
/// Those of `parts` that have one of `cpus`.
std::vector<cpu_list> overlapping(const std::vector<cpu_list>& parts, const cpu_list& cpus);
/// Ascending, and each once.
cpu_list cpus_in(const std::vector<cpu_list>& parts);

}  // namespace troupe::spawner
