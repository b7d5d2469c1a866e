// A host's end of its session with the supervisors of a detached job. It keeps what it has sent until that is
// in the log, so each message takes effect once, whichever supervisor it reaches.
#pragma once

#include <deque>

#include "protocol/messages/tree_messages.hpp"

namespace troupe::failover {

class host_session {
public:
  /// For each message, whether or not it can be sent now.
  void on_sending(protocol::to_job& message) {
    auto* beat = std::get_if<protocol::heartbeat>(&message);
    if (beat == nullptr) return unconfirmed_.push_back(message);
    beat->acknowledged = received_;
    beat->age = beat->number - echoed_;
    latest_beat_ = beat->number;
  }

  void on_received(const protocol::to_node& message) {
    const auto* echo = std::get_if<protocol::heartbeat>(&message);
    if (echo == nullptr) return void(++received_);
    echoed_ = echo->number;
    confirm(echo->acknowledged);
  }

  /// Gives all that the new supervisor is to be sent.
  std::vector<protocol::to_job> resume(const protocol::resume_link& order) {
    confirm(order.consumed);
    echoed_ = latest_beat_;
    std::vector<protocol::to_job> all{protocol::link_resumed{received_}};
    all.insert(all.end(), unconfirmed_.begin(), unconfirmed_.end());
    return all;
  }

private:
  void confirm(std::uint64_t count) {
    for (; confirmed_ < count && !unconfirmed_.empty(); ++confirmed_) unconfirmed_.pop_front();
  }

  std::uint64_t received_ = 0, confirmed_ = 0, echoed_ = 0, latest_beat_ = 0;
  std::deque<protocol::to_job> unconfirmed_;
};

}  // namespace troupe::failover
