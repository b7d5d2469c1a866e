#include "actors/rank/p2p/send_operation.hpp"

namespace troupe {

void send_operation::on_start() {
  if (mode_ == send_mode::standard && try_at_once(*comm_, other_, data_)) return complete();
  if (comm_->is_revoked()) return complete(error_class::revoked);
  if (other_.position == proc_null) return complete();
  receiver_ = &comm_->peer_at(other_.position);
  if (receiver_->has_ended()) return complete(error_class::proc_failed);
  count(*comm_, data_);
  stage_ = stage::unsent;
  owner().faults().listen(*this);
  receiver_->enqueue(*this);
  if (is_pending() && node_of(receiver_->id()) != node_of(owner().id())) need_progress();
}

bool send_operation::flush(channel& chan) {
  switch (stage_) {
    case stage::unsent:
      return mode_ == send_mode::standard && transfer_id_ == 0 && is_eager(*receiver_, chan, data_)
                 ? send_eager(chan)
                 : send_rts(chan);
    case stage::streaming: return send_stream(chan);
    default: finish(error_class::success, true); return true;
  }
}

bool send_operation::send_eager(channel& chan) {
  if (!chan.send(header_of(*comm_, other_, packet::eager), {data_, 0, data_.size()})) return false;
  finish_when_drained(chan);
  return true;
}

void send_operation::finish_when_drained(channel& chan) {
  if (!chan.is_holding()) return finish();
  leave_queue();
  stage_ = stage::draining;
  receiver_->await_drain(*this);
}

void send_operation::cancel() {
  if (!is_pending()) return;
  if (stage_ == stage::rts_sent) receiver_->send_control(packet::cancel_request, transfer_id_);
  if (stage_ == stage::unsent) {
    result_.cancelled = true;
    finish();
  }
}

void send_operation::abort(error_class cause) {
  if (is_pending()) finish(cause);
}

void send_operation::on_down(process_id process) {
  if (process == receiver_->id()) finish(error_class::proc_failed);
}

void send_operation::finish(error_class error, bool is_released) {
  end_need_for_progress();
  if (direct_copier* copier =
          exposed_ && !receiver_->has_ended() ? receiver_->get_channel().copier() : nullptr)
    copier->reclaim(*exposed_, is_released);
  exposed_.reset();
  if (transfer_id_ != 0) owner().messages().release_transfer_id(std::exchange(transfer_id_, 0));
  leave_queue();
  stop_listening();
  complete(error);
}

}  // namespace troupe
