// Dispatches the packets from the transports: matches eager messages and RTSs with receives or puts them in
// the unexpected queue, and gives the other packets of a rendezvous to their operations.
#pragma once

#include <array>
#include <unordered_map>

#include "actors/rank/p2p/matcher.hpp"
#include "actors/rank/p2p/peer.hpp"
#include "model/process_set.hpp"

namespace troupe {

class send_operation;
class receive_operation;

/// It is called in the middle of a poll.
class offer_handler {
public:
  virtual void on_offer(const packet_header& header, std::span<const std::byte> commands) = 0;

protected:
  ~offer_handler() = default;
};

class p2p_engine final : public packet_sink {
public:
  explicit p2p_engine(progress_engine& engine) : engine_(engine) {}

  ref<peer> peer_of(process_id id);
  /// Delivers what the process had already sent, and then forgets it. A failure is remembered for ever.
  void disconnect_peer(process_id id, bool failed);
  [[nodiscard]] bool has_failed(process_id id) const { return failed_.contains(id); }
  void write_off(process_id id) { written_off_.insert(id); }
  [[nodiscard]] bool has_undelivered_to(const std::function<bool(process_id)>& matters) const;

  matcher& matching() { return matching_; }
  unexpected_message::owner take(unexpected_message& message) {
    unexpected_message::owner taken = matching_.take(message);
    if (!throttled_.empty()) [[unlikely]]
      consider_unthrottling();
    return taken;
  }

  /// Drops the messages of a communicator that is freed or revoked, and those still on their way.
  void retire(context_id context);
  [[nodiscard]] bool is_retired(context_id context) const {
    return retired_[retired_slot_of(context)] == context;
  }

  /// By the contexts of their windows.
  std::unordered_map<context_id, offer_handler*>& offer_handlers() { return offer_handlers_; }

  /// An operation has a transfer id for as long as the peer's packets may refer to it.
  packet::transfer_id assign_transfer_id(send_operation& send);
  packet::transfer_id assign_transfer_id(receive_operation& receive);
  void release_transfer_id(packet::transfer_id id);
  [[nodiscard]] bool has_rendezvous_sends() const { return !rendezvous_sends_.empty(); }

  /// Whether that process is, or may become, one of the few senders that stream although CMA would work.
  bool admit_streamer(process_id id);

  /// A rank whose transfers all complete at once must still poll now and then, or it would never serve its
  /// peers.
  void count_transfer() {
    if (++transfers_ % transfers_between_polls == 0) [[unlikely]]
      engine_.poll();
  }

  void receive(process_id sender, const packet_header& header, std::span<const std::byte> bytes) override;
  std::span<std::byte> stream_destination(const packet_header& header) override;

private:
  static constexpr unsigned transfers_between_polls = 256;
  /// Each costs a ring of the largest size.
  static constexpr std::size_t most_streamers = 8;
  /// A late message is at most a few communicators late, and one that is not recognised only wastes its
  /// memory.
  static constexpr std::size_t remembered_retirements = 512;
  static std::size_t retired_slot_of(context_id context) {
    return (static_cast<std::uint64_t>(context) >> 32) % remembered_retirements;
  }

  void receive_control(process_id sender, const packet_header& header, std::span<const std::byte> bytes);
  void receive_rts(process_id sender, const envelope& env, const packet::rts_body& rts);
  void add_unexpected(unexpected_message::owner message);
  bool drop_rts(process_id sender, packet::transfer_id send);
  void consider_unthrottling();

  progress_engine& engine_;
  matcher matching_;
  std::unordered_map<process_id, ref<peer>> peers_;
  process_set failed_, written_off_;
  /// Finalized processes, kept while a communicator has them: one that is derived from it must know that they
  /// ended.
  std::unordered_map<process_id, ref<peer>> finalized_;
  std::vector<ref<peer>> throttled_;
  std::vector<process_id> streamers_;
  std::array<context_id, remembered_retirements> retired_{};
  std::unordered_map<packet::transfer_id, send_operation*> rendezvous_sends_;
  std::unordered_map<packet::transfer_id, receive_operation*> streamed_receives_;
  std::unordered_map<context_id, offer_handler*> offer_handlers_;
  packet::transfer_id next_transfer_id_ = 1;
  unsigned transfers_ = 0;
};

}  // namespace troupe
