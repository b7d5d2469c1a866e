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

struct auth_listener::handshake {
  os::descriptor socket;
  std::optional<os::watch> watch;
  std::optional<os::timer> grace_timer;
  step_reader reader;
  bool challenged = false;
  hello opening;
  digest expected, proof;
};

auth_listener::auth_listener(os::event_loop& loop, const protocol::network_settings& network,
                             protocol::host_index self, std::string secret, handler on_admitted,
                             probe_handler on_probe)
    : auth_listener(loop, open_port(network), self, std::move(secret), std::move(on_admitted),
                    std::move(on_probe)) {}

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

void auth_listener::serve(std::list<handshake>::iterator pending) {
  const auto outcome = advance(*pending);
  if (outcome == step_reader::waiting) return;
  os::descriptor socket = std::move(pending->socket);
  const connection_id purpose = pending->opening.purpose;
  handshakes_.erase(pending);
  if (outcome == step_reader::complete && purpose.from != the_probe) on_admitted_(purpose, std::move(socket));
}

step_reader::result auth_listener::advance(handshake& pending) const {
  const int socket = pending.socket.get();
  if (pending.challenged) {
    const auto outcome = pending.reader.read(socket, pending.proof);
    if (outcome != step_reader::complete) return outcome;
    if (!same_proof(pending.proof, pending.expected)) return step_reader::broken;
    const connection_id& purpose = pending.opening.purpose;
    if (purpose.from == the_probe && !on_probe_(purpose)) return step_reader::broken;
    return send_step(socket, "", 1) ? outcome : step_reader::broken;
  }
  const auto outcome = pending.reader.read(socket, pending.opening);
  if (outcome != step_reader::complete) return outcome;
  // An address that several hosts share may lead a caller to the wrong one.
  if (pending.opening.purpose.callee != self_) return step_reader::broken;
  const digest nonce = make_nonce();
  const challenge reply{nonce, prove(secret_, role::callee, pending.opening, nonce)};
  pending.expected = prove(secret_, role::caller, pending.opening, nonce);
  pending.challenged = true;
  return send_step(socket, &reply, sizeof reply) ? step_reader::waiting : step_reader::broken;
}

}  // namespace troupe::auth
