// Whether UCX has anything to offer that plain TCP has not.
#pragma once

#include <unistd.h>

namespace troupe::ucx {

/// The kernel makes this directory for InfiniBand, RoCE and iWARP devices alike.
inline bool has_rdma_hardware() { return ::access("/dev/infiniband", F_OK) == 0; }

}  // namespace troupe::ucx
