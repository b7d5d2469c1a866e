#include "actors/supervisor/node/connections/host_connections.hpp"

#include "protocol/auth/liveness_probe.hpp"
#include "protocol/wire/link.hpp"

namespace troupe::supervisor {
namespace {

constexpr std::size_t most_connectors_to_a_host = 16;
constexpr std::chrono::milliseconds redial_delay{100};

bool is_heartbeat_link(const auth::connection_id& purpose) { return purpose.to == process_id{}; }

protocol::connected for_rank(process_id peer, bool dialed, os::keyed_socket socket) {
  return {peer, dialed, protocol::pass_fd(std::move(socket.file)), std::move(socket.keys)};
}

}  // namespace

/// A connection on which the caller sends an empty frame for each heartbeat, and the callee answers.
struct host_connections::heartbeat_link {
  heartbeat_link(os::event_loop& loop, os::keyed_socket socket, std::function<void(bool alive)> on_news)
      : link(std::move(socket)),
        watch(loop, link.socket(), os::interest::reading, [this, on_news = std::move(on_news)] {
          if (link.receive() == protocol::link::intake::closed) return on_news(false);
          bool has_heard = false;
          while (link.next_frame()) has_heard = true;
          if (has_heard) on_news(true);
        }) {}

  void beat() {
    if (link.flushed()) link.queue({});
    link.flush();
  }

  protocol::link link;
  os::watch watch;
};

struct host_connections::peer_host {
  explicit peer_host(host_connections& all)
      : redial(all.loop_, [this, &all] { all.connect_waiting(*this); }), probes(all.loop_) {}

  [[nodiscard]] protocol::contact best_contact() const {
    return proven_address ? protocol::contact{contact.port, {*proven_address}} : contact;
  }

  protocol::contact contact;
  std::optional<std::string> proven_address;
  bool watched = false;
  std::deque<auth::connection_id> unconnected;
  std::deque<std::function<void(os::keyed_socket)>> image_senders;
  std::list<std::optional<auth::auth_connector>> calls;
  std::unique_ptr<heartbeat_link> outgoing, incoming;
  os::timer redial;
  auth::liveness_probe probes;
};

host_connections::host_connections(os::event_loop& loop, protocol::node_config config, callbacks owner)
    : loop_(loop),
      config_(std::move(config)),
      owner_(std::move(owner)),
      listener_(
          loop, config_.settings.network, config_.host, config_.secret,
          [this](const auth::connection_id& purpose, os::keyed_socket socket) {
            admit(purpose, std::move(socket));
          },
          [this](const auth::connection_id& probe) {
            return probe.to == process_id{} ||
                   (owner_.on_question && owner_.on_question(static_cast<std::uint64_t>(probe.to)));
          }) {}

host_connections::~host_connections() = default;

// A host may call before the list of hosts has come, so the first mention makes its entry. A lost one's is
// null.
host_connections::peer_host* host_connections::find(protocol::host_index host) {
  const auto [entry, is_new] = hosts_.try_emplace(host);
  if (is_new) entry->second = std::make_unique<peer_host>(*this);
  return entry->second.get();
}

void host_connections::learn(const protocol::host_contacts& news) {
  for (const auto& [host, contact] : news.hosts) {
    peer_host* known = find(host);
    if (known == nullptr) continue;
    known->contact = contact;
    connect_waiting(*known);
  }
}

void host_connections::forget(protocol::host_index host) { hosts_[host].reset(); }

void host_connections::dial(process_id from, process_id to) {
  peer_host* callee = find(host_of(to));
  if (callee == nullptr) return;
  callee->unconnected.push_back({config_.host, host_of(to), from, to});
  watch_host(host_of(to));
  connect_waiting(*callee);
}

void host_connections::dial_for_images(protocol::host_index host,
                                       std::function<void(os::keyed_socket)> on_connected) {
  peer_host* callee = find(host);
  if (callee == nullptr) return;
  callee->image_senders.push_back(std::move(on_connected));
  callee->unconnected.push_back({config_.host, host, auth::the_image_copy, auth::the_image_copy});
  watch_host(host);
  connect_waiting(*callee);
}

void host_connections::watch_host(protocol::host_index host) {
  peer_host* callee = find(host);
  if (callee == nullptr || host == config_.host || std::exchange(callee->watched, true)) return;
  callee->unconnected.push_back({config_.host, host});
  connect_waiting(*callee);
  owner_.on_host_watched(host);
}

void host_connections::beat() {
  for (const auto& [host, known] : hosts_) {
    if (known && known->outgoing) known->outgoing->beat();
  }
}

void host_connections::probe(protocol::host_index host, std::function<void()> on_answer,
                             std::uint64_t question) {
  if (peer_host* callee = find(host))
    callee->probes.send(callee->best_contact(), {config_.host, host, {}, process_id{question}},
                        config_.secret, std::move(on_answer));
}

void host_connections::connect_waiting(peer_host& callee) {
  while (!callee.unconnected.empty() && callee.calls.size() < most_connectors_to_a_host) {
    const auth::connection_id purpose = callee.unconnected.front();
    callee.unconnected.pop_front();
    const bool is_for_ranks = !is_heartbeat_link(purpose) && purpose.from != auth::the_image_copy;
    const auto placed = callee.calls.emplace(callee.calls.end());
    placed->emplace(
        loop_, callee.best_contact(), purpose, config_.secret,
        [this, &callee, purpose, placed](auth::auth_connector::outcome result) {
          callee.calls.erase(placed);
          on_connector_done(callee, purpose, std::move(result));
        },
        is_for_ranks ? config_.settings.network.encryption : protocol::encryption_policy::all);
  }
}

void host_connections::on_connector_done(peer_host& callee, const auth::connection_id& purpose,
                                         auth::auth_connector::outcome result) {
  const auto try_again = [&callee, purpose] {
    callee.unconnected.push_front(purpose);
    callee.redial.start(redial_delay);
  };
  if (!result.lacked_descriptors) {
    shortage_.end();
  } else if (shortage_.has_lasted()) {
    throw std::runtime_error("cannot call " + result.failures);
  }
  if (!result.socket) {
    callee.proven_address.reset();
    return try_again();
  }
  callee.proven_address = result.address;
  owner_.on_heard(purpose.callee);
  if (is_heartbeat_link(purpose)) {
    callee.outgoing = std::make_unique<heartbeat_link>(loop_, std::move(result.socket),
                                                       [this, &callee, purpose, try_again](bool alive) {
                                                         if (alive) return owner_.on_heard(purpose.callee);
                                                         callee.outgoing.reset();
                                                         try_again();
                                                       });
  } else if (purpose.from == auth::the_image_copy) {
    callee.image_senders.front()(std::move(result.socket));
    callee.image_senders.pop_front();
  } else {
    owner_.on_connected(purpose.from, for_rank(purpose.to, true, std::move(result.socket)));
  }
  connect_waiting(callee);
}

void host_connections::admit(const auth::connection_id& purpose, os::keyed_socket socket) {
  if (purpose.caller == auth::the_job) {
    if (owner_.on_supervisor) owner_.on_supervisor(static_cast<std::uint32_t>(purpose.to), std::move(socket));
    return;
  }
  peer_host* caller = find(purpose.caller);
  if (caller == nullptr) return;
  if (purpose.from == auth::the_relay) return owner_.on_child(purpose.caller, std::move(socket));
  if (purpose.from == auth::the_image_copy) return owner_.on_images(purpose.caller, std::move(socket));
  if (!is_heartbeat_link(purpose))
    return owner_.on_connected(purpose.to, for_rank(purpose.from, false, std::move(socket)));
  caller->incoming = std::make_unique<heartbeat_link>(loop_, std::move(socket), [caller](bool alive) {
    if (alive) return caller->incoming->beat();
    caller->incoming.reset();
  });
}

}  // namespace troupe::supervisor
