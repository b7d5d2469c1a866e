// The transport between hosts through UCX, for RDMA networks. This header keeps UCX's out of its users.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "transport/network.hpp"

namespace troupe::ucx {

/// What happens if UCX cannot connect. Packets go on over TCP meanwhile.
struct fallback_rules {
  /// Whether a channel counts as flushed only once UCX is known to work.
  bool is_error = false;
  /// How long two processes that both poll may take to connect.
  std::chrono::milliseconds connect_timeout{10'000};
  /// Whether users' buffers may be registered for RDMA. A checkpoint could not save them.
  std::function<bool()> may_register = [] { return true; };
  /// Told of a peer that lives and that UCX cannot reach, or with none, that UCX cannot start.
  std::function<void(std::optional<process_id> peer, const std::string& cause)> report = [](auto, auto&) {};
};

/// Throws if UCX is not installed. It can talk to peers that have only the TCP transport.
std::unique_ptr<network_transport> make_transport(process_id self, packet_sink& sink,
                                                  connection_broker& supervisors,
                                                  fallback_rules fallback = {});

}  // namespace troupe::ucx
