// One send: the choice between eager and rendezvous, the eager path and faults. Its part in a rendezvous is
// in rendezvous/rendezvous_send.cpp.
#pragma once

#include "actors/rank/p2p/transfer.hpp"

namespace troupe {

enum class send_mode : std::uint8_t { standard, synchronous };

class send_operation final : public transfer, private outgoing {
public:
  send_operation(communicator& comm, const address& to, const buffer& data,
                 send_mode mode = send_mode::standard)
      : transfer(comm, to, data), mode_(mode) {}

  /// The fast path of an eager send, with no operation. False if one is needed after all.
  static bool try_at_once(communicator& comm, const address& to, const buffer& data) {
    if (to.position < 0 || comm.is_revoked()) return false;
    peer& receiver = comm.peer_at(to.position);
    channel* chan = receiver.ready_channel();
    if (chan == nullptr || chan->may_hold() || receiver.throttles_us ||
        data.size() > std::max(chan->sizes().eager, chan->sizes().opportunistic))
      return false;
    if (!chan->send(header_of(comm, to, packet::eager), {data, 0, data.size()})) return false;
    count(comm, data);
    return true;
  }

  void cancel() override;
  void abort(error_class cause) override;
  void describe_wait(wait_description& description) const override {
    description.add_send(*comm_, other_.position, other_.tag);
  }

  void on_reply(packet::kind kind, const packet::cts_body& body);
  [[nodiscard]] process_id receiver() const { return receiver_->id(); }

private:
  enum class stage : std::uint8_t { unsent, rts_sent, streaming, draining };

  static void count(const communicator& comm, const buffer& data) {
    comm.owner().page().done.messages_sent.add();
    comm.owner().page().done.bytes_sent.add(data.size());
  }
  static bool is_eager(const peer& receiver, const channel& chan, const buffer& data) {
    return data.size() <= chan.sizes().eager && !receiver.throttles_us;
  }
  static packet_header header_of(const communicator& comm, const address& to, packet::kind kind) {
    return {static_cast<std::uint64_t>(to.context), comm.position(), to.tag, kind};
  }

  void on_start() override;
  void on_down(process_id process) override;
  bool flush(channel& chan) override;
  bool send_eager(channel& chan);
  bool send_rts(channel& chan);
  bool send_stream(channel& chan);
  void finish_when_drained(channel& chan);
  void finish(error_class error = error_class::success, bool is_released = false);

  send_mode mode_;
  stage stage_ = stage::unsent;

  peer* receiver_ = nullptr;
  packet::transfer_id transfer_id_ = 0;
  std::optional<exposed_buffer> exposed_;
  packet::cts_body cts_;
  std::size_t streamed_;
};

}  // namespace troupe
