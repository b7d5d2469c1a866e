#include "os/io/network.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <memory>

#include "os/system_error.hpp"
#include "os/text.hpp"

namespace troupe::os {
namespace {

constexpr int socket_type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
using address_list = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

address_list look_up(const std::string& name, std::uint16_t port, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(name.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) found = nullptr;
  return {found, ::freeaddrinfo};
}

std::string text_of(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  const socklen_t size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  ::getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

int prefix_length_of(const sockaddr* mask) {
  if (mask == nullptr) return 128;
  if (mask->sa_family == AF_INET)
    return std::popcount(reinterpret_cast<const sockaddr_in*>(mask)->sin_addr.s_addr);
  int length = 0;
  for (const std::uint8_t byte : reinterpret_cast<const sockaddr_in6*>(mask)->sin6_addr.s6_addr)
    length += std::popcount(byte);
  return length;
}

/// Empty if the socket is not connected. A listener of both families shows an IPv4 address as ::ffff:a.b.c.d.
std::string address_of_end(int socket, decltype(&::getsockname) get_name) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  if (get_name(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0) return "";
  const std::string text = text_of(reinterpret_cast<sockaddr*>(&address));
  return text.find('.') == std::string::npos ? text : text.substr(text.rfind(':') + 1);
}

void set_option(const descriptor& socket, int level, int name, int value) {
  ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

descriptor without_delay(descriptor socket) {
  if (socket) set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  return socket;
}

descriptor try_to_listen(std::uint16_t port) {
  descriptor listener(::socket(AF_INET6, socket_type, 0));
  const bool has_ipv6 = static_cast<bool>(listener);
  if (has_ipv6) {
    set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  } else {
    listener = descriptor(checked(::socket(AF_INET, socket_type, 0), "cannot open a socket"));
  }
  set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  const auto any = look_up(has_ipv6 ? "::" : "0.0.0.0", port, AI_NUMERICHOST);
  if (::bind(listener.get(), any->ai_addr, any->ai_addrlen) != 0) return {};
  return ::listen(listener.get(), SOMAXCONN) == 0 ? std::move(listener) : descriptor();
}

}  // namespace

bool interface::matches(const std::string& pattern) const {
  const auto parts = split(pattern, "/");
  if (parts.size() != 2) return pattern == name || pattern == address;
  const int family = address.find(':') == std::string::npos ? AF_INET : AF_INET6;
  const auto length = to_number(parts[1], 0, family == AF_INET ? 32 : 128);
  std::array<std::uint8_t, 16> own{}, subnet{};
  if (!length || ::inet_pton(family, parts[0].c_str(), subnet.data()) != 1) return false;
  ::inet_pton(family, address.c_str(), own.data());
  for (int bit = 0; bit < *length; ++bit) {
    if (((own[bit / 8] ^ subnet[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

std::vector<interface> interfaces() {
  ifaddrs* first = nullptr;
  checked(::getifaddrs(&first), "cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner(first, ::freeifaddrs);
  std::vector<interface> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || (entry->ifa_flags & IFF_UP) == 0) continue;
    if (entry->ifa_addr->sa_family != AF_INET && entry->ifa_addr->sa_family != AF_INET6) continue;
    std::string address = text_of(entry->ifa_addr);
    if (address.find('%') != std::string::npos) continue;
    found.push_back({entry->ifa_name, std::move(address), (entry->ifa_flags & IFF_LOOPBACK) != 0,
                     prefix_length_of(entry->ifa_netmask)});
  }
  return found;
}

std::vector<std::string> resolve(const std::string& name, bool use_resolver) {
  const auto found = look_up(name, 0, use_resolver ? 0 : AI_NUMERICHOST);
  std::vector<std::string> addresses;
  for (const addrinfo* entry = found.get(); entry != nullptr; entry = entry->ai_next) {
    addresses.push_back(text_of(entry->ai_addr));
  }
  return addresses;
}

descriptor listen_tcp(std::uint16_t first_port, std::uint16_t last_port) {
  for (int port = first_port; port <= last_port; ++port) {
    if (descriptor listener = try_to_listen(port)) return listener;
  }
  throw_errno(first_port == 0
                  ? "cannot listen on a TCP port"
                  : fmt::format("cannot listen on any port from {} to {}", first_port, last_port));
}

std::uint16_t port_of(int socket) {
  sockaddr_in6 address{};  // the port has the same place in both families
  socklen_t size = sizeof address;
  checked(::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size), "cannot read a socket's port");
  return ntohs(address.sin6_port);
}

descriptor accept_tcp(int listener) {
  return without_delay(descriptor(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)));
}

descriptor start_connecting(const std::string& address, std::uint16_t port) {
  const auto target = look_up(address, port, AI_NUMERICHOST);
  errno = EINVAL;
  if (!target) return {};
  descriptor socket = without_delay(descriptor(::socket(target->ai_family, socket_type, 0)));
  if (socket && ::connect(socket.get(), target->ai_addr, target->ai_addrlen) != 0 && errno != EINPROGRESS) {
    return {};
  }
  return socket;
}

bool is_on_private_subnet(const interface& own, const std::string& peer) {
  const auto are_both_in = [&](const std::string& subnet) {
    return own.matches(subnet) && interface { .address = peer }.matches(subnet);
  };
  const std::array reserved{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "fc00::/7"};
  return own.address == peer || (are_both_in(fmt::format("{}/{}", own.address, own.prefix_length)) &&
                                 std::ranges::any_of(reserved, are_both_in));
}

bool is_on_private_subnet(int socket) {
  const std::string own = address_of_end(socket, ::getsockname), peer = address_of_end(socket, ::getpeername);
  return std::ranges::any_of(interfaces(), [&](const interface& each) {
    return each.address == own && is_on_private_subnet(each, peer);
  });
}

void probe_when_idle(const descriptor& socket) {
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 60);
}

delivery delivery_on(int socket) {
  int outstanding = 0;
  // glibc's tcp_info ends before the peer's window, which Linux has given since 5.4.
  struct {
    tcp_info known;
    std::array<char, 124> others;
    std::uint32_t peers_window = 1;
  } facts{};
  static_assert(sizeof facts == 232);
  socklen_t size = sizeof facts;
  if (::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &facts, &size) != 0 ||
      facts.known.tcpi_state != TCP_ESTABLISHED || ::ioctl(socket, SIOCOUTQ, &outstanding) != 0)
    return delivery::unknown;
  if (outstanding == 0) return delivery::acknowledged;
  // A sender waits with a segment that the window has no room for.
  return facts.known.tcpi_unacked == 0 && std::cmp_less(facts.peers_window, outstanding)
             ? delivery::buffer_is_full
             : delivery::unknown;
}

void avoid_pacing(int socket) {
  std::array<char, 16> name{};
  socklen_t size = name.size() - 1;
  ::getsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, name.data(), &size);
  if (!std::string_view(name.data()).starts_with("bbr")) return;
  const std::string_view always_allowed = "reno";
  ::setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, always_allowed.data(), always_allowed.size());
}

}  // namespace troupe::os
