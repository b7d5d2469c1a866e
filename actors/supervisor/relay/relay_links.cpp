#include "actors/supervisor/relay/relay_links.hpp"

namespace troupe::supervisor {

void relay_links::call_parent(const protocol::parent_assignment& order) {
  parent_.reset();
  call_.reset();
  if (!order.parent) return;
  call_.emplace(loop_, order.reachable_at, auth::connection_id{config_.host, *order.parent, auth::the_relay},
                config_.secret, [this](auth::auth_connector::outcome result) {
                  if (!result.socket) return tree_.on_parent_lost();
                  parent_ = std::make_unique<runtime::bridge>(
                      owner_, protocol::link(std::move(result.socket)),
                      runtime::codec_of<protocol::to_child, protocol::to_parent>, loop_);
                  owner_.monitor(parent_->far_end());
                });
}

void relay_links::admit(protocol::host_index child, os::keyed_socket socket) {
  children_[child] =
      std::make_unique<runtime::bridge>(owner_, protocol::link(std::move(socket)),
                                        runtime::codec_of<protocol::to_parent, protocol::to_child>, loop_);
  owner_.monitor(children_[child]->far_end());
  tree_.on_child_linked(child);
}

void relay_links::drop(protocol::host_index child) {
  children_.erase(child);
  tree_.on_child_lost(child);
}

void relay_links::send(protocol::to_parent message) { owner_.send(parent_->far_end(), std::move(message)); }

void relay_links::send(protocol::host_index child, protocol::to_child message) {
  owner_.send(children_.at(child)->far_end(), std::move(message));
}

void relay_links::receive(protocol::to_child message) {
  if (parent_ && owner_.current_sender()->id() == parent_->far_end().id())
    tree_.on_parent(std::move(message));
}

void relay_links::on_down(const caf::down_msg& notice) {
  if (parent_ && notice.source == parent_->far_end()) {
    parent_.reset();
    tree_.on_parent_lost();
  }
  for (const auto& [child, link] : children_) {
    if (notice.source == link->far_end()) return drop(protocol::host_index{child});
  }
}

}  // namespace troupe::supervisor
