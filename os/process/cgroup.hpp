// The limits of this process's control group.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace troupe::os {

/// The lowest CPU quota of the group and those above it, in whole processors and at least 1.
/// `membership` and `mount` stand for /proc/self/cgroup and the folder where the groups are mounted.
std::optional<std::uint32_t> cpu_quota(const std::string& membership = "/proc/self/cgroup",
                                       const std::string& mount = "/sys/fs/cgroup");

/// How much more memory the group can take before the kernel kills a process: its own limit counts, and the
/// host's.
std::uint64_t available_memory(const std::string& membership = "/proc/self/cgroup",
                               const std::string& mount = "/sys/fs/cgroup");

/// How many processes the kernel has killed for lack of memory since it booted, in any group.
std::uint64_t kills_for_memory();

}  // namespace troupe::os
