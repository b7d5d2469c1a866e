#include "actors/rank/p2p/p2p_engine.hpp"

#include <algorithm>

#include "actors/rank/p2p/receive_operation.hpp"
#include "actors/rank/p2p/send_operation.hpp"
#include "model/settings.hpp"

namespace troupe {
namespace {

std::size_t unexpected_limit() { return value_of(setting::unexpected_limit); }

envelope envelope_of(const packet_header& header) {
  return {context_id{header.key}, header.source, header.tag};
}

/// Null if the operation has been aborted since.
template <class Operation>
Operation* operation_of(const std::unordered_map<packet::transfer_id, Operation*>& transfers,
                        packet::transfer_id id) {
  const auto found = transfers.find(id);
  return found == transfers.end() ? nullptr : found->second;
}

}  // namespace

ref<peer> p2p_engine::peer_of(process_id id) {
  if (const auto found = peers_.find(id); found != peers_.end()) return found->second;
  if (const auto found = finalized_.find(id); found != finalized_.end()) return found->second;
  auto fresh = make_ref<peer>(id, engine_);
  if (has_failed(id)) {
    fresh->mark_ended();
  } else {
    peers_.emplace(id, fresh);
  }
  return fresh;
}

void p2p_engine::disconnect_peer(process_id id, bool failed) {
  // First, so that nothing answers its last packets.
  peer_of(id)->mark_ended();
  if (failed) failed_.insert(id);
  for (const auto& each : engine_.transports()) {
    if (each->reaches(id)) each->disconnect(id);
  }
  std::erase(streamers_, id);
  auto entry = peers_.extract(id);
  if (!failed && !entry.mapped()->has_one_owner()) finalized_.insert(std::move(entry));
}

bool p2p_engine::has_undelivered_to(const std::function<bool(process_id)>& matters) const {
  const auto counts = [&](process_id id) { return matters(id) && !written_off_.contains(id); };
  return std::ranges::any_of(rendezvous_sends_,
                             [&](const auto& entry) { return counts(entry.second->receiver()); }) ||
         std::ranges::any_of(peers_, [&](const auto& entry) {
           return counts(entry.first) && entry.second->has_undelivered();
         });
}

packet::transfer_id p2p_engine::assign_transfer_id(send_operation& send) {
  rendezvous_sends_.emplace(next_transfer_id_, &send);
  return next_transfer_id_++;
}

packet::transfer_id p2p_engine::assign_transfer_id(receive_operation& receive) {
  streamed_receives_.emplace(next_transfer_id_, &receive);
  return next_transfer_id_++;
}

void p2p_engine::release_transfer_id(packet::transfer_id id) {
  if (rendezvous_sends_.erase(id) == 0) streamed_receives_.erase(id);
}

bool p2p_engine::admit_streamer(process_id id) {
  if (std::ranges::count(streamers_, id) > 0) return true;
  if (streamers_.size() == most_streamers) return false;
  streamers_.push_back(id);
  return true;
}

void p2p_engine::receive(process_id sender, const packet_header& header, std::span<const std::byte> bytes) {
  if (header.kind != packet::eager) return receive_control(sender, header, bytes);
  const envelope env = envelope_of(header);
  if (auto* receive = matching_.take_receive(env)) {
    static_cast<receive_operation*>(receive)->on_eager(env, bytes);
  } else {
    add_unexpected(unexpected_message::from_eager(sender, env, bytes));
  }
}

void p2p_engine::receive_control(process_id sender, const packet_header& header,
                                 std::span<const std::byte> bytes) {
  switch (header.kind) {
    case packet::stream:
      if (auto* receive = operation_of(streamed_receives_, header.key)) receive->on_stream(bytes);
      break;
    case packet::rts:
      receive_rts(sender, envelope_of(header), packet::body_of<packet::rts_body>(bytes));
      break;
    case packet::cancel_request:
      if (drop_rts(sender, header.key)) peer_of(sender)->send_control(packet::cancelled, header.key);
      break;
    case packet::offer:
      if (const auto found = offer_handlers_.find(context_id{header.key}); found != offer_handlers_.end())
        found->second->on_offer(header, bytes);
      break;
    case packet::throttle:
    case packet::unthrottle: peer_of(sender)->throttles_us = header.kind == packet::throttle; break;
    default:
      if (auto* send = operation_of(rendezvous_sends_, header.key)) {
        send->on_reply(static_cast<packet::kind>(header.kind), packet::body_of<packet::cts_body>(bytes));
      }
  }
}

void p2p_engine::receive_rts(process_id sender, const envelope& env, const packet::rts_body& rts) {
  if (auto* receive = matching_.take_receive(env)) {
    static_cast<receive_operation*>(receive)->on_rts(env, rts);
  } else {
    add_unexpected(unexpected_message::from_rts(sender, env, rts));
  }
}

std::span<std::byte> p2p_engine::stream_destination(const packet_header& header) {
  auto* receive = operation_of(streamed_receives_, header.key);
  return receive != nullptr ? receive->stream_destination() : std::span<std::byte>{};
}

void p2p_engine::add_unexpected(unexpected_message::owner message) {
  if (is_retired(user_side(message->key().context))) return;
  if (matching_.unexpected_bytes() > unexpected_limit()) {
    const ref<peer> sender = peer_of(message->sender);
    if (!std::exchange(sender->is_throttled, true)) {
      sender->send_control(packet::throttle, 0);
      throttled_.push_back(sender);
    }
  }
  matching_.add_unexpected(std::move(message));
}

void p2p_engine::consider_unthrottling() {
  if (matching_.unexpected_bytes() > unexpected_limit() / 2) return;
  for (const ref<peer>& sender : std::exchange(throttled_, {})) {
    sender->is_throttled = false;
    sender->send_control(packet::unthrottle, 0);
  }
}

bool p2p_engine::drop_rts(process_id sender, packet::transfer_id send) {
  for (unexpected_message& message : matching_.unexpected_queue()) {
    if (message.sender == sender && message.rts && message.rts->send == send) return take(message) != nullptr;
  }
  return false;
}

void p2p_engine::retire(context_id context) {
  std::erase_if(finalized_, [](const auto& entry) { return entry.second->has_one_owner(); });
  if (std::exchange(retired_[retired_slot_of(context)], context) == context) return;
  visit_each(matching_.unexpected_queue(), [&](unexpected_message& message) {
    if (user_side(message.key().context) == context) take(message);
  });
}

}  // namespace troupe
