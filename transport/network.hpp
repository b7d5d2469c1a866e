// What the transports between hosts have in common. The node supervisors connect and authenticate each socket
// and hand it down, so ranks hold only the keys of their own sockets, and open no port.
#pragma once

#include <vector>

#include "os/crypto/keyed_socket.hpp"
#include "transport/transport.hpp"

namespace troupe {

/// What a transport asks of the supervisors. Neither function calls back into the transport.
class connection_broker {
public:
  /// Both processes will be handed an end of a new TCP socket, whether or not `peer` is polling.
  virtual void dial(process_id peer) = 0;
  /// The connection to `peer` is broken. The supervisors will declare one of the two processes dead.
  virtual void suspect(process_id peer) = 0;

protected:
  ~connection_broker() = default;
};

class network_transport : public transport {
public:
  /// Takes a socket that does not block. `dialed` says whether this process asked for it.
  virtual void adopt(process_id peer, bool dialed, os::keyed_socket socket) = 0;
  /// Whether it has sent to `peer`, and has yet to find out by which route it will go on.
  [[nodiscard]] virtual bool is_choosing_route(process_id /*peer*/) const { return false; }

  // For checkpoints, in this order.

  /// Sends nothing new until `release`. Gives how much each peer is to get in all, in the units of
  /// `is_drained`.
  virtual std::vector<std::pair<process_id, std::uint64_t>> hold() = 0;
  /// Whether the sockets have taken all of its own bytes, and that much has arrived.
  [[nodiscard]] virtual bool is_drained(std::uint64_t expected) const = 0;
  /// Called until all processes are drained. Gives a descriptor that is readable when it has more to do, or
  /// -1.
  virtual int finish_sending() { return -1; }
  /// Lets go of all but `descriptors`. If one process of the job does so, all must.
  virtual void close_devices() {}
  [[nodiscard]] virtual std::vector<int> descriptors() const = 0;
  /// In a restored process, where those descriptors lead nowhere.
  virtual void reconnect() = 0;
  virtual void release() = 0;
};

}  // namespace troupe
