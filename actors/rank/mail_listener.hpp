// Keeps the next message of one kind that the supervisors send.
#pragma once

#include "actors/rank/rank_actor.hpp"

namespace troupe {

template <class Message>
class mail_listener final : private subscriber {
public:
  explicit mail_listener(rank_actor& rank) : rank_(rank) { rank.subscribe(*this); }

  [[nodiscard]] bool has_arrived() const { return message_.has_value(); }
  const Message& wait() {
    while (!message_) rank_.progress().wait_until([&] { return message_.has_value(); });
    return *message_;
  }

private:
  void on_mail(const protocol::to_rank& mail) override {
    if (const auto* arrived = std::get_if<Message>(&mail)) message_ = *arrived;
  }

  rank_actor& rank_;
  std::optional<Message> message_;
};

}  // namespace troupe
