#include "failover/leader.hpp"

#include <fmt/core.h>

#include "protocol/messages/timing.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::failover {
namespace {

/// For the last supervisor's host, which may live although that does not answer.
constexpr std::chrono::milliseconds least_time_to_answer{200};
/// Even a single host has taken over by then, if it can.
constexpr int timeouts_for_any_election = 5;
/// From that age on, an echo is sent again as soon as it would be worth more.
constexpr std::uint64_t age_of_a_poor_lease = protocol::beats_in_a_timeout / 2;

}  // namespace

// -- Taking over --------------------------------------------------------------------------------------------

void leader::take_over(const candidacy& own) {
  took_over_at_ = out_.now();
  was_last_resort_ = own.is_last_resort;
  const instant long_ago = took_over_at_ - 2 * protocol::beats_in_a_timeout * out_.heartbeat();
  const std::vector<host_index> hosts = committer_.hosts();
  for (const host_index host : hosts) quorum_.add(host, long_ago);
  quorum_.count();
  // It may have been stopped since it won, and another may have won meanwhile.
  limit_leases(long_ago, [] {});

  // Its lease began before the silence did. Other hosts that do not answer get the whole timeout.
  const auto earlier_host = std::exchange(own_host_, own.host);
  if (!earlier_host) return;
  // With other hosts than the voters knew of, the last supervisor may have kept its majority.
  const bool is_silence_known = own.members_digest == digest_of({hosts.begin(), hosts.end()});
  const auto rest =
      out_.timeout_of(*earlier_host) - std::chrono::milliseconds(is_silence_known ? own.silence_ms : 0);
  out_.after(std::max(rest, least_time_to_answer), [this, earlier_host] {
    overdue_host_ = earlier_host;
    review_earlier_host();
  });
}

void leader::on_answered(host_index host, const protocol::contact& reachable_at) {
  quorum_.on_echo(host, 0, out_.now());
  out_.transmit(host, protocol::resume_link{committer_.consumed_of(host), reachable_at});
}

void leader::review_earlier_host() {
  if (!overdue_host_) return;
  quorum_.count();
  if (!quorum_.has_half_since(took_over_at_)) return;
  if (const host_index host = *std::exchange(overdue_host_, {}); !committer_.has_resumed(host))
    lose_silent_host(host);
}

// -- Hosts --------------------------------------------------------------------------------------------------

void leader::add_host(host_index host, bool is_own) {
  if (is_own) own_host_ = host;
  committer_.add_host(host);
  // Only then does every later supervisor count it too.
  committer_.when_stored([this, host, linked_at = out_.now()] {
    quorum_.add(host, linked_at);
    count_followers();
  });
}

void leader::remove_host(host_index host) {
  // They stay until the status is written, so that one of them could still do that.
  if (out_.is_job_over()) return;
  latest_echoes_.erase(host);
  leaving_.insert(host);
  committer_.dismiss(host);
  // Until then it counts against this supervisor, since it could still elect another.
  limit_leases(out_.now(), [this, host] {
    quorum_.remove(host);
    leaving_.erase(host);
    if (host == own_host_ && out_.is_draining(host) && !out_.is_job_over()) out_.step_down();
  });
}

bool leader::may_give_up_on(host_index host) {
  // Its last resort was to go on without the hosts that do not answer.
  if (out_.is_job_over() || (was_last_resort_ && !committer_.has_resumed(host))) return true;
  quorum_.count();
  const instant lately = out_.now() - (protocol::beats_in_a_lease - 2) * out_.heartbeat();
  // Until the hosts have had the time to answer, their votes count.
  if (took_over_at_ >= lately || quorum_.has_half_since(lately)) return true;
  if (quorum_.has_any_since(lately)) return out_.step_down(), false;
  // There may be no host left to write the status. If there is, the log is sealed by then.
  out_.after(timeouts_for_any_election * out_.timeout_of(host), [this, host, lately] {
    quorum_.count();
    quorum_.has_any_since(lately) ? out_.step_down() : lose_silent_host(host);
  });
  return false;
}

void leader::lose_silent_host(host_index host) {
  const std::chrono::duration<double> timeout = out_.timeout_of(host);
  out_.lose_host(host, fmt::format("it has been silent for {} s", timeout.count()));
}

void leader::finish(int status, std::function<void()> then) {
  is_finishing_ = true;
  committer_.write(job_file::status, fmt::format("{}\n", status));
  // Not in the log: a host that found itself dismissed there would leave the status unwritten.
  committer_.when_stored([this, then = std::move(then)] {
    for (const host_index host : committer_.hosts()) {
      out_.transmit(host, protocol::dismissed{});
      out_.close_link(host);
    }
    then();
  });
}

// -- Messages and leases ------------------------------------------------------------------------------------

bool leader::receive(host_index host, const protocol::to_job& message) {
  const auto* beat = std::get_if<protocol::heartbeat>(&message);
  if (beat != nullptr && !leaving_.contains(host)) {
    quorum_.on_heartbeat(host, *beat);
    if (has_withheld_leases_) count_followers();
    // The supervisor no longer hears the hosts that have shut down, and those must not elect another.
    if (out_.is_job_over()) send(host, *beat);
  }
  try {
    return committer_.receive(host, message);
  } catch (const protocol::malformed& flaw) {
    out_.lose_host(host, flaw.what());
    return false;
  }
}

void leader::send(host_index host, protocol::to_node message) {
  if (auto* echo = std::get_if<protocol::heartbeat>(&message)) {
    echo->age = age_of_leases();
    has_withheld_leases_ |= echo->age > age_of_a_poor_lease;
    latest_echoes_[host] = *echo;
    quorum_.on_echo(host, echo->number, out_.now());
  }
  committer_.send(host, std::move(message));
}

void leader::on_beat() {
  if (is_finishing_) return;
  count_followers();
  review_earlier_host();
  committer_.on_beat();
}

std::uint64_t leader::age_of_leases() const {
  const instant start =
      std::min(quorum_.most_since(), lease_limits_.empty() ? out_.now() : *lease_limits_.begin());
  return (out_.now() - start) / out_.heartbeat() + 1;
}

void leader::count_followers() {
  quorum_.count();
  if (!has_withheld_leases_ || age_of_leases() > age_of_a_poor_lease) return;
  has_withheld_leases_ = false;
  for (const auto& [host, echo] : std::map(latest_echoes_)) send(host, echo);
}

void leader::limit_leases(instant since, std::function<void()> when_stored) {
  committer_.when_stored([this, limit = lease_limits_.insert(since), then = std::move(when_stored)] {
    lease_limits_.erase(limit);
    then();
    count_followers();
  });
}

}  // namespace troupe::failover
