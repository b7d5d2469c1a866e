// The sender's side of a rendezvous (see rendezvous_protocol.hpp): it sends the RTS, and acts on the CTS or
// FIN.
#include "actors/rank/p2p/send_operation.hpp"
#include "model/settings.hpp"

namespace troupe {
namespace {

/// So that a long stream does not starve the rank's other work.
constexpr int stream_packets_per_turn = 16;

}  // namespace

bool send_operation::send_rts(channel& chan) {
  if (transfer_id_ == 0) {
    transfer_id_ = owner().messages().assign_transfer_id(*this);
    if (chan.copier() != nullptr && data_.is_dense() && data_.size() > chan.sizes().eager &&
        value_of(setting::direct_copy) != 0) {
      exposed_ = chan.copier()->expose({data_.data(), data_.size()});
    }
  }
  const packet::rts_body rts{transfer_id_, data_.size(), exposed_.value_or(exposed_buffer{})};
  const buffer body = raw_bytes(&rts, sizeof rts);
  if (!chan.send(header_of(*comm_, other_, packet::rts), {body, 0, sizeof rts})) return false;
  leave_queue();
  stage_ = stage::rts_sent;
  return true;
}

void send_operation::on_reply(packet::kind kind, const packet::cts_body& body) {
  switch (kind) {
    case packet::cts_stream:
      if (receiver_->has_ended()) break;
      cts_ = body;
      streamed_ = 0;
      stage_ = stage::streaming;
      receiver_->enqueue(*this);
      break;
    case packet::cts_push:
      if (exposed_ && !receiver_->has_ended())
        receiver_->get_channel().copier()->push(*exposed_, body.destination, body.size);
      break;
    case packet::cancelled: result_.cancelled = true; [[fallthrough]];
    case packet::fin: finish(error_class::success, true); break;
    default: finish(error_class::buffer);
  }
}

bool send_operation::send_stream(channel& chan) {
  const packet_header header{.key = cts_.destination, .kind = packet::stream};
  for (int sent = 0; sent < stream_packets_per_turn; ++sent) {
    const std::size_t size = std::min(chan.sizes().stream, cts_.size - streamed_);
    if (!chan.send(header, {data_, streamed_, size})) return sent > 0;
    streamed_ += size;
    if (streamed_ == cts_.size) {
      finish_when_drained(chan);
      break;
    }
  }
  return true;
}

}  // namespace troupe
