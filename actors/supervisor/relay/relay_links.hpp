// A node supervisor's links to its parent and its children in the relay tree.
#pragma once

#include "actors/supervisor/relay/relay.hpp"
#include "protocol/auth/auth_connector.hpp"
#include "runtime/bridge.hpp"

namespace troupe::supervisor {

class relay_links {
public:
  /// What comes over the links goes to the mailbox of `owner`, which hands it to `receive`.
  relay_links(caf::event_based_actor& owner, os::event_loop& loop, const protocol::node_config& config,
              relay& tree)
      : owner_(owner), loop_(loop), config_(config), tree_(tree) {}

  void call_parent(const protocol::parent_assignment& order);
  void admit(protocol::host_index child, os::keyed_socket socket);
  void drop(protocol::host_index child);

  void send(protocol::to_parent message);
  void send(protocol::host_index child, protocol::to_child message);
  void receive(protocol::to_child message);
  void on_down(const caf::down_msg& notice);

private:
  caf::event_based_actor& owner_;
  os::event_loop& loop_;
  const protocol::node_config& config_;
  relay& tree_;
  std::optional<auth::auth_connector> call_;
  std::unique_ptr<runtime::bridge> parent_;
  std::map<protocol::host_index, std::unique_ptr<runtime::bridge>> children_;
};

}  // namespace troupe::supervisor
