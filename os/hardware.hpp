// Where on its host this process may run. It loads hwloc on first use, which few programs ever make.
//
// Loading hwloc takes a tenth of a small job's time, so a node supervisor reads its cores from sysfs instead,
// unless the job's placement names parts of a host.
#pragma once

#include <array>
#include <optional>
#include <vector>

namespace troupe::os {

/// hwloc's names for the kinds of resource, larger ones first.
inline constexpr std::array<const char*, 9> resource_kinds{"Machine", "Package", "NUMANode", "Die", "L3Cache",
                                                           "L2Cache", "L1Cache", "Core",     "PU"};

struct resource_use {
  bool exists = false;
  /// The number of the one such resource that the process is confined to, if it is.
  std::optional<unsigned> instance;
};

/// For each of `resource_kinds`, by the process's binding as it is now.
std::array<resource_use, resource_kinds.size()> resources_in_use();

/// A hardware thread by the kernel's number, and hwloc's numbers of the resources that it lies in.
struct hardware_thread {
  unsigned cpu;
  std::optional<unsigned> core, l1cache, l2cache, l3cache, numa_node, package;
};

struct hardware_description {
  std::vector<hardware_thread> threads;  ///< in hwloc's order
  bool is_of_this_host;                  ///< not if hwloc's variables describe another
};

hardware_description describe_hardware();

}  // namespace troupe::os
