// The local stand-in for an actor of another process.
#pragma once

#include "native/remote/remote_router.hpp"

namespace troupe::native {

class proxy final : public caf::actor_proxy {
public:
  proxy(caf::actor_config& config, remote_router& router, actor_address remote)
      : actor_proxy(config), router_(router), remote_(remote) {}

  using actor_proxy::enqueue;
  void enqueue(caf::mailbox_element_ptr mail, caf::execution_unit* context) override;
  void kill_proxy(caf::execution_unit* context, caf::error reason) override;

  void attach(caf::attachable_ptr observer) override;
  /// To be called before `kill_proxy` if the actor's process has failed.
  void on_process_lost();

  /// Makes or removes a link because the remote side has, without notifying that side again.
  static void mirror_link(caf::abstract_actor& local, caf::abstract_actor& remote, bool is_made);

private:
  bool add_backlink(caf::abstract_actor* local) override;
  bool remove_backlink(caf::abstract_actor* local) override;
  void note_interest();
  void tell_link(caf::abstract_actor& local, bool is_made);

  remote_router& router_;
  actor_address remote_;
  std::atomic<bool> is_of_interest_ = false, is_lost_ = false, has_given_up_ = false;
};

/// Answers a request with an error. Does nothing for other messages.
void fail_request(const caf::strong_actor_ptr& sender, caf::message_id id, const caf::error& reason);
caf::error receiver_down(const std::string& cause);
/// The error for a request to an actor whose process was lost. `loss` is the proxy's exit reason.
caf::error receiver_down(const caf::error& loss);

}  // namespace troupe::native
