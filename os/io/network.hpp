// TCP sockets, none of which blocks, and this host's addresses. An address is numeric text, IPv4 or IPv6.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "os/io/descriptor.hpp"

namespace troupe::os {

struct interface {
  std::string name;
  std::string address;
  bool loopback;
  int prefix_length;  ///< of its subnet

  /// `pattern` is a name, or a subnet such as 10.1.0.0/16.
  [[nodiscard]] bool matches(const std::string& pattern) const;
};

/// One for each address that is up, other than link-local IPv6 ones.
std::vector<interface> interfaces();
/// Unless `use_resolver` is set, only an address resolves.
std::vector<std::string> resolve(const std::string& name, bool use_resolver);

/// Listens on all addresses, at the first free port of the range; at any port if that is 0 to 0.
descriptor listen_tcp(std::uint16_t first_port, std::uint16_t last_port);
std::uint16_t port_of(int socket);
/// Gives no descriptor, and sets errno, on failure.
descriptor accept_tcp(int listener);
/// The socket is writable once the attempt is over. Gives no descriptor, and sets errno, on early failure.
descriptor start_connecting(const std::string& address, std::uint16_t port);
/// Whether both are of one host, or `peer` is in the subnet of `own` and that is private (RFC 1918, RFC
/// 4193).
bool is_on_private_subnet(const interface& own, const std::string& peer);
/// The same, for the two ends of a connection.
bool is_on_private_subnet(int socket);

/// Has the kernel notice, within minutes, that the peer of a silent connection is gone.
void probe_when_idle(const descriptor& socket);
/// What the peer's kernel has said of the bytes that were written to a socket.
enum class delivery : std::uint8_t { acknowledged, buffer_is_full, unknown };
delivery delivery_on(int socket);
/// BBR spreads a message over time to suit the rate that it last saw, which for a program that computes
/// between messages is far below the network's. Any other choice of the administrator's stands.
void avoid_pacing(int socket);

}  // namespace troupe::os
