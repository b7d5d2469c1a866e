#include "actors/supervisor/node/host_failover.hpp"

#include <sys/socket.h>

#include "actors/detector/heartbeat_monitor.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::supervisor {
namespace {

enum support_question : std::uint8_t { after_a_closed_link = 1, after_silence };

}  // namespace

host_failover::host_failover(os::event_loop& loop, const protocol::node_config& config, callbacks owner)
    : config_(config),
      owner_(std::move(owner)),
      election_(config.host, config.epoch, *this),
      probes_(loop),
      starter_(config.candidate_starter),
      timers_(loop) {
  on_verdict_.emplace(loop, starter_.get(), os::interest::reading, [this] { read_verdict(); });
}

void host_failover::send(protocol::to_job message) {
  session_.on_sending(message);
  if (!election_.is_orphaned() && !is_resuming_) owner_.transmit(std::move(message));
}

bool host_failover::receive(const protocol::to_node& message) {
  if (std::holds_alternative<protocol::dismissed>(message)) return owner_.on_dismissed(), false;
  // The next supervisor will send it again.
  if (election_.is_orphaned()) return false;
  election_.on_heard();
  beats_without_echo_ = 0;
  if (const auto* order = std::get_if<protocol::resume_link>(&message)) {
    is_resuming_ = false;
    config_.launcher = order->reachable_at;
    for (protocol::to_job& again : session_.resume(*order)) owner_.transmit(std::move(again));
    owner_.on_resumed();
    return false;
  }
  session_.on_received(message);
  if (const auto* news = std::get_if<protocol::host_contacts>(&message)) {
    for (const auto& [host, contact] : news->hosts) election_.add_member(host);
  }
  if (const auto* news = std::get_if<protocol::host_gone>(&message)) election_.remove_member(news->host);
  return true;
}

void host_failover::on_beat(std::chrono::nanoseconds heartbeat) {
  election_.on_beat(heartbeat);
  // An answer spares an election while TCP backs off. It does not say that most hosts follow, so it renews no
  // lease.
  if (++beats_without_echo_ > protocol::beats_in_a_timeout / 2 &&
      beats_without_echo_ < detector::timing::most_beats_on_probes && !election_.is_orphaned())
    probes_.send(config_.launcher, {config_.host, auth::the_job}, config_.secret,
                 [this] { election_.on_heard(); });
}

bool host_failover::on_called(failover::epoch_number epoch) {
  if (!election_.follow(epoch)) return false;
  is_resuming_ = true;
  beats_without_echo_ = 0;
  return true;
}

bool host_failover::on_question(std::uint64_t question) {
  return election_.supports(question == after_silence);
}

void host_failover::ask_for_support(protocol::host_index host, bool has_found_silence,
                                    std::function<void()> on_yes) {
  if (host_connections* others = owner_.other_hosts())
    others->probe(host, std::move(on_yes), has_found_silence ? after_silence : after_a_closed_link);
}

void host_failover::start_candidate(const failover::candidacy& own) {
  const std::string bytes = protocol::encode(own).bytes;
  ::send(starter_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void host_failover::read_verdict() {
  std::string bytes(sizeof(failover::verdict), '\0');
  const ssize_t size = ::recv(starter_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size > 0) election_.on_verdict(protocol::decode<failover::verdict>(bytes.substr(0, size)));
  // This host can then vote, but not lead.
  if (size == 0) on_verdict_.reset();
}

}  // namespace troupe::supervisor
