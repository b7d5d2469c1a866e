// The receiving half of the protocol in packets.hpp.
#pragma once

#include "actors/rank/transfer.hpp"

namespace troupe {

class receive_operation final : public transfer, public posted_receive, private task {
public:
  receive_operation(communicator& comm, const address& from, const buffer& data)
      : transfer(comm, from, data) {}

  /// Receives a message that a matching probe has taken.
  receive_operation(communicator& comm, arrival::owner message, const buffer& data)
      : transfer(comm, {message->label().source, message->label().tag, message->label().context}, data),
        claimed_(std::move(message)) {}

  void cancel() override;
  void abort(error_class cause) override;
  [[nodiscard]] bool is_stalled() const override {
    return stage_ == stage::posted && other_.position == any_source && comm_->has_unacknowledged_failure();
  }
  [[nodiscard]] std::string explain() const override;
  void account_for(wait_account& account) const override {
    account.add_receive(*comm_, other_.position, other_.tag);
  }

  void on_message(const envelope& label, std::span<const std::byte> bytes) {
    data_.unpack(0, bytes.first(match(label, bytes.size())));
    finish();
  }
  void on_offer(const envelope& label, const packet::offer_body& offer);
  void on_stream(std::span<const std::byte> bytes);
  [[nodiscard]] std::span<std::byte> landing_zone() const;

private:
  enum class stage : std::uint8_t { idle, posted, pulling, stopping, streaming };

  /// Gives the number of bytes to take.
  std::size_t match(const envelope& label, std::size_t size) {
    result_.source = label.source - comm_->remote().first;
    result_.tag = label.tag;
    result_.bytes = std::min(size, data_.size());
    if (size > data_.size()) [[unlikely]]
      result_.error = error_class::truncate;
    else if (!data_.type->is_dense() && size < data_.size() && !data_.type->elements_in(size)) [[unlikely]]
      result_.error = error_class::type;
    offer_.size = size;
    owner().page().done.messages_received.add();
    owner().page().done.bytes_received.add(result_.bytes);
    return result_.bytes;
  }

  void finish(error_class error = error_class::success) {
    if (ticket_ != 0) owner().messages().void_ticket(std::exchange(ticket_, 0));
    stage_ = stage::idle;
    unschedule();
    discharge();
    complete(error);
  }

  void on_start() override;
  void on_down(process_id process) override;
  bool run() override;
  void take(const arrival& message);
  bool pull();

  stage stage_ = stage::idle;
  bool is_shared_;
  error_class cause_;
  arrival::owner claimed_;
  peer* sender_;
  packet::offer_body offer_;
  packet::ticket ticket_ = 0;
  std::size_t streamed_;
};

}  // namespace troupe
