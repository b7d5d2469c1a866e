#include "native/remote/proxy.hpp"

#include <caf/system_messages.hpp>
#include <troupe/actors/errors.hpp>

namespace troupe::native {
namespace {

thread_local bool is_mirroring = false;

/// An exit message from a linked actor is not forwarded: that actor's proxy in the remote process sends its
/// own.
bool comes_from_link(const caf::mailbox_element& mail) {
  return mail.sender && mail.content().match_elements<caf::exit_msg>() &&
         mail.sender->get()->getf(caf::abstract_actor::is_terminated_flag);
}

}  // namespace

void proxy::enqueue(caf::mailbox_element_ptr mail, caf::execution_unit* /*context*/) {
  if (getf(is_terminated_flag)) {
    if (mail->mid.is_request()) note_interest();
    const caf::error reason = fail_state();
    return fail_request(mail->sender, mail->mid,
                        is_loss(reason) ? receiver_down(reason) : receiver_down("the actor has ended"));
  }
  if (remote_.actor == process_sentinel_id)
    return fail_request(mail->sender, mail->mid, caf::sec::unexpected_message);
  if (!comes_from_link(*mail)) router_.send(remote_, *mail);
}

void proxy::attach(caf::attachable_ptr observer) {
  if (!router_.is_for_service(*observer)) note_interest();
  actor_proxy::attach(std::move(observer));
}

void proxy::note_interest() {
  if (is_of_interest_.exchange(true)) return;
  if (is_lost_) router_.report(remote_.process);
  if (has_given_up_) router_.send_heard(remote_);
}

void proxy::kill_proxy(caf::execution_unit* context, caf::error reason) {
  if (reason == actor_error::restart_limit) {
    has_given_up_ = true;
    if (is_of_interest_) router_.send_heard(remote_);
  }
  cleanup(std::move(reason), context);
}

void proxy::on_process_lost() {
  is_lost_ = true;
  if (is_of_interest_) router_.report(remote_.process);
}

void proxy::mirror_link(caf::abstract_actor& local, caf::abstract_actor& remote, bool is_made) {
  is_mirroring = true;
  if (is_made) {
    local.add_link(&remote);
  } else {
    local.remove_link(&remote);
  }
  is_mirroring = false;
}

bool proxy::add_backlink(caf::abstract_actor* local) {
  note_interest();
  const bool is_new = actor_proxy::add_backlink(local);
  if (is_new) tell_link(*local, true);
  return is_new;
}

bool proxy::remove_backlink(caf::abstract_actor* local) {
  const bool was_linked = actor_proxy::remove_backlink(local);
  if (was_linked) tell_link(*local, false);
  return was_linked;
}

void proxy::tell_link(caf::abstract_actor& local, bool is_made) {
  if (!is_mirroring && remote_.actor < process_sentinel_id) router_.send_link(remote_, local, is_made);
}

void fail_request(const caf::strong_actor_ptr& sender, caf::message_id id, const caf::error& reason) {
  if (sender && id.is_request())
    sender->enqueue(nullptr, id.response_id(), caf::make_message(reason), nullptr);
}

caf::error receiver_down(const std::string& cause) {
  return make_error(caf::sec::request_receiver_down, cause);
}

caf::error receiver_down(const caf::error& loss) {
  caf::error refusal = caf::sec::request_receiver_down;
  refusal.context() = loss.context();
  return refusal;
}

}  // namespace troupe::native
