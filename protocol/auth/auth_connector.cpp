#include "protocol/auth/auth_connector.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include "os/io/network.hpp"
#include "os/process/limits.hpp"

namespace troupe::auth {

struct auth_connector::attempt {
  std::string address;
  os::descriptor socket;
  std::unique_ptr<os::watch> watch;
  /// Made once the socket is connected.
  std::unique_ptr<handshake> tls;
  bool has_voted = false, is_encrypted = true;
};

auth_connector::auth_connector(os::event_loop& loop, const protocol::contact& callee, connection_id purpose,
                               std::string secret, std::function<void(outcome)> on_done,
                               protocol::encryption_policy policy)
    : purpose_(purpose),
      secret_(std::move(secret)),
      policy_(policy),
      on_done_(std::move(on_done)),
      finish_(loop, [this] {
        const auto report = std::move(on_done_);
        report(std::move(outcome_));
      }) {
  for (const auto& address : callee.addresses) {
    os::descriptor socket = os::start_connecting(address, callee.port);
    if (!socket) {
      outcome_.lacked_descriptors = errno == EMFILE || errno == ENFILE;
      note_failure(address);
      if (!outcome_.lacked_descriptors) continue;
      // The other addresses may be ones that never answer.
      attempts_.clear();
      break;
    }
    const auto added = attempts_.insert(attempts_.end(), {address, std::move(socket)});
    added->watch = std::make_unique<os::watch>(loop, added->socket.get(), os::interest::writing,
                                               [this, added] { serve(added); });
  }
  if (attempts_.empty()) finish_.start();
}

auth_connector::~auth_connector() = default;

void auth_connector::serve(std::list<attempt>::iterator current) {
  const auto result = advance(*current);
  if (result == handshake::waiting) return;
  if (result == handshake::complete) {
    outcome_ = {{std::move(current->socket),
                 current->is_encrypted ? std::optional(current->tls->keys()) : std::nullopt},
                current->address};
  } else {
    note_failure(current->address);
  }
  attempts_.erase(current);
  if (attempts_.empty()) finish_.start();
}

handshake::result auth_connector::advance(attempt& current) {
  // The callee's vote takes the caller's into account.
  if (current.has_voted) return current.tls->read_vote(current.is_encrypted);
  if (!current.tls) {
    current.tls = std::make_unique<handshake>(current.socket.get(), purpose_, secret_);
    current.watch->want(os::interest::reading);
  }
  if (const auto result = current.tls->verify_peer(); result != handshake::complete) return result;
  // Only one attempt proves itself, so the callee admits only one.
  attempts_.remove_if([&](const attempt& other) { return &other != &current; });
  current.has_voted = true;
  return current.tls->send_vote(wants_encryption(policy_, current.socket.get())) ? handshake::waiting
                                                                                 : handshake::broken;
}

void auth_connector::note_failure(const std::string& address) {
  outcome_.failures +=
      fmt::format("{}{}: {}", outcome_.failures.empty() ? "" : "; ", address, os::describe_error(errno));
}

}  // namespace troupe::auth
