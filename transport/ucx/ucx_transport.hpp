// The transport between hosts through UCX, for RDMA networks. This header keeps UCX's out of its users.
#pragma once

#include <memory>

#include "transport/network.hpp"

namespace troupe::ucx {

/// Throws if UCX is not installed. It can talk to peers that have only the TCP transport.
std::unique_ptr<network_transport> make_transport(process_id self, packet_sink& sink,
                                                  switchboard& supervisors);

}  // namespace troupe::ucx
