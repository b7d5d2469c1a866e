#include "failover/election.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "model/identity.hpp"
#include "protocol/messages/timing.hpp"

namespace troupe::failover {
namespace {

using namespace std::chrono_literals;
using protocol::beats_in_a_lease;
using protocol::beats_in_a_timeout;

/// The first host stands at once, the next two this much later, then four, and so on.
constexpr auto time_between_turns = 50ms;
/// The hosts notice the silence within a heartbeat or two of each other.
constexpr int beats_for_support = beats_in_a_lease - 2;
/// By then a supervisor that leads has dismissed this host.
constexpr int beats_without_support = 3 * beats_in_a_timeout;
constexpr int beats_between_candidates = beats_in_a_timeout / 3;
constexpr int most_silent_beats = 20 * beats_in_a_timeout;

}  // namespace

std::uint64_t digest_of(const std::set<protocol::host_index>& hosts) {
  std::uint64_t digest = 0;
  for (const protocol::host_index host : hosts) digest = scramble(digest + host + 1);
  return digest;
}

void election::on_heard() {
  if (is_orphaned_) return;
  silent_beats_ = 0;
  is_under_way_ = false;
  ++round_;
}

void election::on_link_closed() { orphan(); }

void election::on_beat(std::chrono::nanoseconds heartbeat) {
  heartbeat_ = heartbeat;
  ++silent_beats_;
  if (!is_under_way_) return silent_beats_ >= beats_in_a_lease ? begin() : void();
  if (silent_beats_ > most_silent_beats)
    throw std::runtime_error("no host could take over as the job's supervisor");
  ++beats_in_epoch_;
  ++beats_since_candidate_;
  ++beats_since_vote_;
  if (is_its_turn_ && beats_in_epoch_ % 4 == 1) canvass();
}

bool election::supports(bool has_found_silence) {
  if (silent_beats_ < beats_for_support && (has_found_silence || !is_orphaned_)) return false;
  orphan();
  return true;
}

void election::orphan() {
  if (!is_under_way_) begin();
  is_orphaned_ = true;
}

void election::begin() {
  is_under_way_ = true;
  has_found_silence_ = silent_beats_ >= beats_for_support;
  may_win_a_tie_ = !has_found_silence_;
  supporters_ = {self_};
  beats_in_epoch_ = beats_since_candidate_ = beats_since_vote_ = 0;
  is_its_turn_ = has_run_with_support_ = false;
  const auto position = static_cast<unsigned>(std::distance(members_.begin(), members_.lower_bound(self_)));
  // The first host is usually the one that was lost.
  after(time_between_turns * (std::bit_width(std::max(position, 1U)) - 1), [this] {
    is_its_turn_ = true;
    canvass();
  });
  // The other half, with the supervisor, gives up on this one after the timeout. It should win if it lives.
  after((beats_in_a_timeout - silent_beats_) * heartbeat_ +
            std::min<std::chrono::nanoseconds>(3 * heartbeat_, 250ms),
        [this] {
          may_win_a_tie_ = true;
          consider();
        });
}

void election::canvass() {
  // They may have followed the winner since they voted.
  if (latest_ != followed_) supporters_ = {self_};
  for (const protocol::host_index host : members_) {
    if (supporters_.contains(host)) continue;
    out_.ask_for_support(host, has_found_silence_, [this, host, round = round_] {
      if (round != round_ || !supporters_.insert(host).second) return;
      beats_since_vote_ = 0;
      consider();
    });
  }
  consider();
}

void election::consider() {
  if (!is_its_turn_) return;
  const std::size_t votes = members_.contains(self_) ? 2 * supporters_.size() : 0;
  const bool has_support =
      votes > members_.size() || (votes == members_.size() && votes > 0 && may_win_a_tie_);
  // Whoever has won that epoch gets the time to call this host, or to dismiss it.
  const bool may_lead = beats_in_epoch_ >= beats_without_support ||
                        (has_support && (latest_ == followed_ || beats_in_epoch_ > beats_in_a_timeout + 6));
  if (!(may_lead && !has_run_with_support_) && beats_since_candidate_ < beats_between_candidates) return;
  has_run_with_support_ = may_lead;
  beats_since_candidate_ = 0;
  const bool is_silence_known = has_support && has_found_silence_ && latest_ == followed_;
  // The last voter may have heard the supervisor for much longer than this host has.
  const int beats = std::min(silent_beats_, beats_in_a_lease + std::max(beats_since_vote_ - 1, 0));
  const auto silence = std::chrono::floor<std::chrono::milliseconds>(beats * heartbeat_);
  is_orphaned_ |= may_lead;
  out_.start_candidate(
      {self_, latest_, may_lead, is_silence_known ? silence.count() : 0, !has_support, digest_of(members_)});
}

void election::on_verdict(verdict news) {
  if (!is_under_way_) return;
  if (news.what == verdict::kind::dismissed) throw std::runtime_error("it is no longer part of the job");
  if (news.epoch <= latest_) return;
  latest_ = news.epoch;
  beats_in_epoch_ = 0;
  has_run_with_support_ = false;
}

bool election::follow(epoch_number epoch) {
  if (epoch <= followed_) return false;
  followed_ = latest_ = epoch;
  is_orphaned_ = false;
  on_heard();
  return true;
}

void election::after(std::chrono::nanoseconds delay, std::function<void()> action) {
  out_.after(std::chrono::ceil<std::chrono::milliseconds>(delay),
             [this, round = round_, action = std::move(action)] {
               if (round == round_) action();
             });
}

}  // namespace troupe::failover
