// A node supervisor's dealings with the other hosts: it connects ranks, so that they need neither the secret
// nor help from each other, and it exchanges heartbeats with each host that its ranks have called.
#pragma once

#include <deque>
#include <list>

#include "protocol/auth/auth_connector.hpp"
#include "protocol/auth/auth_listener.hpp"
#include "protocol/messages/tree_messages.hpp"

namespace troupe::supervisor {

class host_connections {
public:
  struct callbacks {
    std::function<void(process_id own, protocol::connected)> on_connected;
    /// From now on the host should be heard after each `beat`.
    std::function<void(protocol::host_index)> on_host_watched;
    std::function<void(protocol::host_index)> on_heard;
    /// A child in the relay tree has called.
    std::function<void(protocol::host_index, os::keyed_socket)> on_child = [](protocol::host_index,
                                                                              os::keyed_socket) {};
    /// A host has called to send process images.
    std::function<void(protocol::host_index, os::keyed_socket)> on_images;
    /// The supervisor of that epoch has taken over a detached job.
    std::function<void(std::uint32_t epoch, os::keyed_socket)> on_supervisor;
    /// Tells whether to answer a probe that has a question.
    std::function<bool(std::uint64_t question)> on_question;
  };

  host_connections(os::event_loop& loop, protocol::node_config config, callbacks owner);
  ~host_connections();

  [[nodiscard]] const protocol::contact& contact() const { return listener_.contact(); }

  void learn(const protocol::host_contacts& news);
  /// The host is lost, and is never heard again.
  void forget(protocol::host_index host);

  /// Keeps trying until it succeeds or the host is lost.
  void dial(process_id from, process_id to);
  /// The same, for a connection on which to send process images.
  void dial_for_images(protocol::host_index host, std::function<void(os::keyed_socket)> on_connected);
  void watch_host(protocol::host_index host);
  void beat();
  void probe(protocol::host_index host, std::function<void()> on_answer, std::uint64_t question = 0);

private:
  struct heartbeat_link;
  struct peer_host;

  peer_host* find(protocol::host_index host);
  void connect_waiting(peer_host& callee);
  void on_connector_done(peer_host& callee, const auth::connection_id& purpose,
                         auth::auth_connector::outcome result);
  void admit(const auth::connection_id& purpose, os::keyed_socket socket);

  os::event_loop& loop_;
  protocol::node_config config_;
  callbacks owner_;
  std::map<protocol::host_index, std::unique_ptr<peer_host>> hosts_;
  auth::auth_listener listener_;
  os::shortage shortage_;
};

}  // namespace troupe::supervisor
