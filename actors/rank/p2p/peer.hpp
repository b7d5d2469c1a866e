// A process that this rank talks to, and what waits for room in the channel to it.
#pragma once

#include <bit>
#include <map>
#include <optional>
#include <vector>

#include "actors/rank/p2p/packets.hpp"
#include "actors/rank/p2p/rendezvous/copy_method_selector.hpp"
#include "actors/rank/progress/progress_engine.hpp"
#include "model/final_state.hpp"
#include "model/ref.hpp"

namespace troupe {

/// Something with packets to send.
class outgoing : public list_hook<outgoing> {
public:
  /// Sends what fits, and leaves the queue if that was all. True if it made progress.
  virtual bool flush(channel& chan) = 0;

protected:
  ~outgoing() = default;
  void leave_queue() { list_hook<outgoing>::unlink(); }
  [[nodiscard]] bool is_queued() const { return list_hook<outgoing>::is_linked(); }
};

class peer final : public counted, private task {
public:
  peer(process_id id, progress_engine& engine) : id_(id), engine_(engine) {}

  [[nodiscard]] process_id id() const { return id_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  void mark_ended();

  /// Requires that it has not ended.
  channel& get_channel() { return channel_ != nullptr ? *channel_ : connect(); }

  /// Requires that it shares this host, and has not ended.
  shm::process_page& page() { return page_ != nullptr ? *page_ : find_page(); }

  /// The transport's name, or nothing if this rank has sent it nothing.
  [[nodiscard]] std::string_view route() const { return channel_ != nullptr ? channel_->route() : ""; }

  /// The channel, if a message may go through it now without overtaking another.
  [[nodiscard]] channel* ready_channel() const { return queue_.empty() ? channel_ : nullptr; }

  /// One for all sizes between two powers of two. It lives as long as the peer.
  copy_method_selector& selector_for(std::size_t size) { return selectors_[std::bit_width(size - 1)]; }

  void enqueue(outgoing& item);
  /// For an item whose packets the channel has taken but still holds. It gets `flush` once they have left.
  void await_drain(outgoing& item);
  /// Sends a control packet, such as a CTS or a FIN, which does not queue behind messages.
  void send_control(packet::kind kind, packet::transfer_id key, std::optional<packet::cts_body> body = {});

  /// Whether something sent to it would be lost if this process ended now.
  [[nodiscard]] bool has_undelivered() const {
    return has_backlog() || (channel_ != nullptr && !channel_->is_flushed());
  }

  /// Whether it has asked us to send no eager messages, and whether we have asked that of it.
  bool throttles_us = false, is_throttled = false;
  /// When its latest packet came, of the streams that the receiver could do without.
  instant last_streamed;
  /// From the notice of its end.
  std::vector<cast_vote> last_votes;

private:
  struct control_packet {
    packet_header header;
    std::optional<packet::cts_body> body;
  };

  [[nodiscard]] bool has_backlog() const {
    return !queue_.empty() || !draining_.empty() || !control_packets_.empty();
  }
  channel& connect();
  shm::process_page& find_page();
  bool run() override;
  [[nodiscard]] bool may_run_in_background() const override { return true; }
  bool flush();
  bool try_send(const control_packet& control);

  process_id id_;
  progress_engine& engine_;
  channel* channel_ = nullptr;
  shm::process_page* page_ = nullptr;
  bool has_ended_ = false;
  linked_list<outgoing> queue_, draining_;
  std::vector<control_packet> control_packets_;
  std::map<std::size_t, copy_method_selector> selectors_;
};

}  // namespace troupe
