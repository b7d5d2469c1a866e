#include "protocol/auth/auth_listener.hpp"

#include <algorithm>
#include <cerrno>
#include <optional>
#include <stdexcept>

#include "os/io/network.hpp"
#include "os/system_error.hpp"

namespace troupe::auth {
namespace {

std::vector<std::string> addresses_to_offer(const protocol::network_settings& network) {
  std::vector<std::string> addresses;
  for (const auto& candidate : os::interfaces()) {
    const auto matches = [&](const std::string& pattern) { return candidate.matches(pattern); };
    if (std::ranges::any_of(network.excluded, matches)) continue;
    if (network.included.empty() ? !candidate.loopback : std::ranges::any_of(network.included, matches)) {
      addresses.push_back(candidate.address);
    }
  }
  if (addresses.empty() && network.included.empty()) return {"127.0.0.1"};
  if (addresses.empty()) throw std::runtime_error("no network interface is among those that were asked for");
  return addresses;
}

}  // namespace

port open_port(const protocol::network_settings& network) {
  os::descriptor socket = os::listen_tcp(network.first_port, network.last_port);
  protocol::contact contact{os::port_of(socket.get()), addresses_to_offer(network)};
  return {std::move(socket), std::move(contact)};
}

struct auth_listener::caller {
  os::descriptor socket;
  std::optional<os::watch> watch;
  std::optional<os::timer> grace_timer;
  std::unique_ptr<handshake> tls;
  bool is_verified = false, is_encrypted = true;
};

auth_listener::auth_listener(os::event_loop& loop, const protocol::network_settings& network,
                             protocol::host_index self, std::string secret, handler on_admitted,
                             probe_handler on_probe)
    : auth_listener(loop, open_port(network), self, std::move(secret), std::move(on_admitted),
                    std::move(on_probe)) {
  policy_ = network.encryption;
}

auth_listener::auth_listener(os::event_loop& loop, port opened, protocol::host_index self, std::string secret,
                             handler on_admitted, probe_handler on_probe)
    : loop_(loop),
      self_(self),
      secret_(std::move(secret)),
      on_admitted_(std::move(on_admitted)),
      on_probe_(std::move(on_probe)),
      listener_(std::move(opened.socket)),
      contact_(std::move(opened.contact)),
      watch_(loop, listener_.get(), os::interest::reading, [this] { accept(); }),
      pause_(loop, [this] { watch_.want(os::interest::reading); }) {}

auth_listener::~auth_listener() = default;

void auth_listener::accept() {
  os::descriptor socket = os::accept_tcp(listener_.get());
  if (!socket && (errno == EMFILE || errno == ENFILE)) return wait_for_descriptors(errno);
  if (!socket) return;
  shortage_.end();
  if (handshakes_.size() == most_handshakes) handshakes_.pop_front();
  const auto pending = handshakes_.emplace(handshakes_.end());
  pending->socket = std::move(socket);
  pending->tls = std::make_unique<handshake>(pending->socket.get(), self_, secret_);
  pending->watch.emplace(loop_, pending->socket.get(), os::interest::reading,
                         [this, pending] { serve(pending); });
  pending->grace_timer.emplace(loop_, [this, pending] { handshakes_.erase(pending); }).start(handshake_limit);
}

void auth_listener::wait_for_descriptors(int cause) {
  if (shortage_.has_lasted()) {
    if (handshakes_.empty()) os::throw_error(cause, "cannot accept a connection");
    // They have had time enough to prove themselves.
    handshakes_.clear();
  }
  watch_.want(os::interest::none);
  pause_.start(std::chrono::milliseconds(100));
}

void auth_listener::serve(std::list<caller>::iterator pending) {
  const auto outcome = advance(*pending);
  if (outcome == handshake::waiting) return;
  const connection_id purpose = pending->tls->purpose();
  const bool is_admitted = outcome == handshake::complete && purpose.from != the_probe;
  os::keyed_socket socket(std::move(pending->socket));
  if (is_admitted && pending->is_encrypted) socket.keys = pending->tls->keys();
  handshakes_.erase(pending);
  if (is_admitted) on_admitted_(purpose, std::move(socket));
}

handshake::result auth_listener::advance(caller& pending) const {
  handshake& tls = *pending.tls;
  if (!pending.is_verified) {
    if (const auto outcome = tls.verify_peer(); outcome != handshake::complete) return outcome;
    pending.is_verified = true;
  }
  if (const auto outcome = tls.read_vote(pending.is_encrypted); outcome != handshake::complete)
    return outcome;
  if (tls.purpose().from == the_probe && !on_probe_(tls.purpose())) return handshake::broken;
  pending.is_encrypted = pending.is_encrypted || wants_encryption(policy_, pending.socket.get());
  return tls.send_vote(pending.is_encrypted) ? handshake::complete : handshake::broken;
}

}  // namespace troupe::auth
