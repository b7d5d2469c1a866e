#include "inspection/collect/control_server.hpp"

#include <fmt/core.h>

#include <system_error>

#include "os/io/local_socket.hpp"

namespace troupe::inspection {

std::string socket_prefix() { return fmt::format("troupe-job-{}-", ::geteuid()); }

// The name has the job's id too, since pids are not unique among PID namespaces that share a network
// namespace.
control_server::control_server(os::event_loop& loop, std::uint32_t job, callbacks owner)
    : loop_(loop),
      owner_(std::move(owner)),
      listener_(os::listen_locally(fmt::format("{}{}-{:x}", socket_prefix(), ::getpid(), job))),
      on_connect_(loop, listener_.get(), os::interest::reading, [this] { accept_client(); }),
      after_shortage_(loop, [this] { on_connect_.want(os::interest::reading); }) {}

void control_server::add_client(os::keyed_socket socket) {
  if (connections_.size() == most_clients) return;
  const client_id client = ++last_client_;
  connection& fresh = connections_.try_emplace(client, protocol::link(std::move(socket))).first->second;
  fresh.watch.emplace(loop_, fresh.link.socket(), os::interest::reading, [this, client] { serve(client); });
  answer(client, {TROUPE_VERSION});
}

void control_server::accept_client() try {
  if (auto caller = os::accept_locally(listener_.get())) add_client(std::move(caller->socket));
} catch (const std::system_error&) {
  // A lack of descriptors is no reason to end the job.
  on_connect_.want(os::interest::none);
  after_shortage_.start(std::chrono::seconds(1));
}

void control_server::answer(client_id client, protocol::frame reply) {
  const auto found = connections_.find(client);
  if (found == connections_.end()) return;
  found->second.link.queue(std::move(reply));
  found->second.watch->want(found->second.link.flush() ? os::interest::reading : os::interest::both);
}

void control_server::serve(client_id client) {
  connection& from = connections_.at(client);
  if (!from.link.flushed() && from.link.flush()) {
    from.watch->want(os::interest::reading);
    owner_.on_drained(client);
  }
  if (!read_requests(client, from)) connections_.erase(client);
}

bool control_server::read_requests(client_id client, connection& from) try {
  if (from.link.receive() == protocol::link::intake::closed) return false;
  while (const auto frame = from.link.next_frame()) {
    if (std::exchange(from.has_sent_version, true)) {
      owner_.on_request(client, protocol::decode<request>(*frame));
    } else if (*frame != TROUPE_VERSION) {
      return false;
    }
  }
  return true;
} catch (const protocol::malformed&) {
  return false;
}

}  // namespace troupe::inspection
