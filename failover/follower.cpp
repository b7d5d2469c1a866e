#include "failover/follower.hpp"

#include "protocol/messages/timing.hpp"

namespace troupe::failover {
namespace {

/// TCP's backoff at most doubles an outage, so a link that is silent for longer is broken.
constexpr int most_beats_without_echo = 4 * protocol::beats_in_a_timeout;

}  // namespace

void follower::send(protocol::to_job message) {
  session_.on_sending(message);
  if (!election_.is_orphaned() && !is_resuming_) out_.transmit(std::move(message));
}

bool follower::receive(const protocol::to_node& message) {
  if (std::holds_alternative<protocol::dismissed>(message)) return out_.on_dismissed(), false;
  // The next supervisor will send it again.
  if (election_.is_orphaned()) return false;
  election_.on_heard();
  // Other messages do not show that the supervisor hears this host.
  if (std::holds_alternative<protocol::heartbeat>(message)) beats_without_echo_ = 0;
  if (const auto* order = std::get_if<protocol::resume_link>(&message)) {
    is_resuming_ = false;
    for (protocol::to_job& again : session_.resume(*order)) out_.transmit(std::move(again));
    out_.on_resumed(order->reachable_at);
    return false;
  }
  session_.on_received(message);
  if (const auto* news = std::get_if<protocol::host_contacts>(&message)) {
    for (const auto& [host, contact] : news->hosts) election_.add_member(host);
  }
  if (const auto* news = std::get_if<protocol::host_gone>(&message)) election_.remove_member(news->host);
  return true;
}

void follower::on_beat(std::chrono::nanoseconds heartbeat) {
  election_.on_beat(heartbeat);
  // An answer spares an election while TCP backs off. It does not say that most hosts follow, so it renews no
  // lease.
  if (++beats_without_echo_ > protocol::beats_in_a_timeout / 2 &&
      beats_without_echo_ < most_beats_without_echo && !election_.is_orphaned() && !is_resuming_)
    out_.probe_supervisor([this] { election_.on_heard(); });
}

bool follower::on_called(epoch_number epoch) {
  if (!election_.follow(epoch)) return false;
  is_resuming_ = true;
  beats_without_echo_ = 0;
  return true;
}

}  // namespace troupe::failover
