// One receive: posting, matching, eager delivery and faults. Its part in a rendezvous is in
// rendezvous/rendezvous_receive.cpp.
#pragma once

#include "actors/rank/p2p/transfer.hpp"

namespace troupe {

class receive_operation final : public transfer, public posted_receive, private task {
public:
  receive_operation(communicator& comm, const address& from, const buffer& data)
      : transfer(comm, from, data) {}

  /// Receives a message that a matching probe has taken.
  receive_operation(communicator& comm, unexpected_message::owner message, const buffer& data)
      : transfer(comm, {message->key().source, message->key().tag, message->key().context}, data),
        claimed_(std::move(message)) {}

  /// The fast path of an eager receive: takes the message straight from the ring, with no operation and no
  /// matching, if no other receive is posted. Gives the size, or nothing if an operation is needed after all.
  /// With `may_spin`, and nothing else to do, it spins for about a round trip.
  static std::optional<std::size_t> try_at_once(communicator& comm, const address& from, const buffer& data,
                                                bool may_spin) {
    constexpr int spin_polls = 64;
    rank_actor& rank = comm.owner();
    matcher& matching = rank.messages().matching();
    if (from.position < 0 || from.tag < 0 || comm.is_revoked() || !data.is_dense() ||
        matching.posted_count() > 0 ||
        matching.find_message({from.context, from.position, from.tag}) != nullptr)
      return std::nullopt;
    channel* chan = comm.peer_at(from.position).ready_channel();
    if (chan == nullptr) return std::nullopt;
    const bool spins = may_spin && rank.progress().is_idle() && !rank.messages().has_rendezvous_sends();
    const auto size =
        chan->take_next({static_cast<std::uint64_t>(from.context), from.position, from.tag, packet::eager},
                        {data.data(), data.size()}, spins ? spin_polls : 1);
    if (size) count(rank, *size);
    return size;
  }

  /// Does the whole CMA copy itself. By default the sender is asked to copy half.
  void copy_alone() { wants_help_ = false; }

  void cancel() override;
  void abort(error_class cause) override;
  [[nodiscard]] bool is_stalled() const override {
    return stage_ == stage::posted && other_.position == any_source && comm_->has_unacknowledged_failure();
  }
  [[nodiscard]] std::string explain() const override;
  void describe_wait(wait_description& description) const override {
    description.add_receive(*comm_, other_.position, other_.tag);
  }

  void on_eager(const envelope& env, std::span<const std::byte> bytes) {
    data_.unpack(0, bytes.first(match(env, bytes.size())));
    finish();
  }
  void on_rts(const envelope& env, const packet::rts_body& rts);
  void on_stream(std::span<const std::byte> bytes);
  [[nodiscard]] std::span<std::byte> stream_destination() const;

private:
  enum class stage : std::uint8_t { idle, posted, pulling, stopping, streaming };

  static void count(const rank_actor& rank, std::size_t bytes) {
    rank.page().done.messages_received.add();
    rank.page().done.bytes_received.add(bytes);
  }

  /// Gives the number of bytes to take.
  std::size_t match(const envelope& env, std::size_t size) {
    result_.source = env.source - comm_->remote().first;
    result_.tag = env.tag;
    result_.bytes = std::min(size, data_.size());
    if (size > data_.size()) [[unlikely]]
      result_.error = error_class::truncate;
    else if (!data_.type->is_dense() && size < data_.size() && !data_.type->elements_in(size)) [[unlikely]]
      result_.error = error_class::type;
    rts_.size = size;
    count(owner(), result_.bytes);
    return result_.bytes;
  }

  void finish(error_class error = error_class::success) {
    if (transfer_id_ != 0) owner().messages().release_transfer_id(std::exchange(transfer_id_, 0));
    stage_ = stage::idle;
    end_need_for_progress();
    unschedule();
    stop_listening();
    complete(error);
  }

  void on_start() override;
  void on_down(process_id process) override;
  bool run() override;
  [[nodiscard]] bool may_run_in_background() const override { return true; }
  void take(const unexpected_message& message);
  [[nodiscard]] copy_method choose_copy_method();
  [[nodiscard]] std::chrono::nanoseconds patience() const;
  void ask_for_stream();
  bool pull();
  bool watch_stream();
  void finish_rendezvous();

  stage stage_ = stage::idle;
  bool wants_help_ = true, is_shared_;
  error_class cause_;
  unexpected_message::owner claimed_;
  peer* sender_;
  packet::rts_body rts_;
  packet::transfer_id transfer_id_ = 0;
  /// How much has come by the stream, and up to where the receiver has copied past it.
  std::size_t streamed_, read_ahead_;
  /// Null unless it has chosen the method, and so is told of the time.
  copy_method_selector* selector_;
  std::chrono::nanoseconds copy_time_;
  std::size_t timed_bytes_;
};

}  // namespace troupe
