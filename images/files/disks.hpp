// Tells a host's own disks from file systems that hosts may share, and from each other.
#pragma once

#include <string>

namespace troupe::images {

/// Empty for a file system that hosts may share. Otherwise it is the same for two hosts only if both see the
/// same files there, as containers can. It changes with each boot. The path need not exist.
std::string disk_of(const std::string& path);

/// Of a result of `disk_of`: whether it was made under the running kernel.
bool is_of_this_kernel(const std::string& disk);

/// Whether it is of a kind that its library makes again where it is missing, on each host.
bool is_cache(const std::string& path);

}  // namespace troupe::images
