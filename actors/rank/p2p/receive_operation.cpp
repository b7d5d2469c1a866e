#include "actors/rank/p2p/receive_operation.hpp"

namespace troupe {
namespace {

/// A shorter message is eager on any network, so its sender does not wait for this rank.
constexpr std::size_t longest_unattended_receive = 256 << 10;

bool may_come_from_another_host(const communicator& comm, int position) {
  return position == any_source ? comm.owner().progress().has_network()
                                : node_of((*comm.everyone())[position]) != node_of(comm.owner().id());
}

}  // namespace

void receive_operation::on_start() {
  if (comm_->is_revoked()) return complete(error_class::revoked);
  if (other_.position == proc_null) {
    result_.source = proc_null;
    return complete();
  }
  if (claimed_) return take(*std::exchange(claimed_, {}));

  p2p_engine& messages = owner().messages();
  key = {other_.context, other_.position, other_.tag};
  if (unexpected_message* message = messages.matching().find_message(key))
    return take(*messages.take(*message));
  if (other_.position != any_source && comm_->peer_at(other_.position).has_ended()) {
    result_.source = other_.position - comm_->remote().first;
    return complete(error_class::proc_failed);
  }
  stage_ = stage::posted;
  messages.matching().post(*this);
  owner().faults().listen(*this);
  if (data_.size() > longest_unattended_receive && may_come_from_another_host(*comm_, other_.position))
      [[unlikely]]
    need_progress();
}

void receive_operation::take(const unexpected_message& message) {
  if (!message.rts) return on_eager(message.key(), message.bytes());
  owner().faults().listen(*this);
  on_rts(message.key(), *message.rts);
}

bool receive_operation::run() {
  if (stage_ == stage::pulling) return pull();
  if (stage_ == stage::streaming) return watch_stream();
  abort(cause_);
  return !is_pending();
}

void receive_operation::cancel() {
  if (stage_ != stage::posted) return;
  result_.cancelled = true;
  abort(error_class::success);
}

void receive_operation::abort(error_class cause) {
  if (stage_ == stage::idle) return;
  if (stage_ == stage::posted) {
    owner().messages().matching().unpost(*this);
    return finish(cause);
  }
  direct_copier* const copier = stage_ == stage::streaming ? nullptr : sender_->get_channel().copier();
  if (copier != nullptr && !copier->stop(rts_.exposed)) {
    stage_ = stage::stopping;
    cause_ = cause;
    return owner().progress().schedule(*this);
  }
  if (cause == error_class::buffer) sender_->send_control(packet::fin_error, rts_.send);
  finish(cause);
}

void receive_operation::on_down(process_id process) {
  if (stage_ != stage::posted) {
    if (process == sender_->id()) finish(stage_ == stage::stopping ? cause_ : error_class::proc_failed);
  } else if (other_.position != any_source && (*comm_->everyone())[other_.position] == process) {
    result_.source = other_.position - comm_->remote().first;
    abort(error_class::proc_failed);
  }
}

std::string receive_operation::explain() const {
  if (is_pending() || result_.cancelled) return comm_->describe_failures();
  if (result_.error != error_class::type && result_.error != error_class::truncate)
    return transfer::explain();
  const std::string sender =
      comm_->owner().names().name_of((*comm_->everyone())[comm_->remote().first + result_.source]);
  if (result_.error == error_class::type)
    return fmt::format("{} sent {} bytes, which end inside an element of the buffer's datatype", sender,
                       rts_.size);
  return fmt::format("{} sent {} bytes, but the buffer holds {}", sender, rts_.size, data_.size());
}

}  // namespace troupe
