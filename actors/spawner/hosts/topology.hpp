// This host's cores, as far as this process may use them. There is at least one.
#pragma once

#include "protocol/messages/job_settings.hpp"

namespace troupe::spawner {

/// Without hwloc, only the L3 is known of the caches.
protocol::host_processors discover_processors(bool uses_hwloc);

/// For a dry run, which is of another machine if HWLOC_SYNTHETIC or HWLOC_XMLFILE describes one.
protocol::host_processors assume_processors(bool uses_hwloc);

}  // namespace troupe::spawner
