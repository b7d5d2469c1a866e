#include "native/policy/supervision_protocol.hpp"

#include <algorithm>
#include <utility>

namespace troupe::native {
namespace {

using std::chrono::milliseconds;

/// A rule may say `milliseconds::max()` for "for ever".
instant later(instant from, milliseconds delay) {
  return delay >= std::chrono::floor<milliseconds>(instant::max() - from) ? instant::max() : from + delay;
}

}  // namespace

supervision_protocol::supervision_protocol(const restart_rules& rules,
                                           const std::vector<child_rules>& children, driver& out)
    : rules_(rules), out_(out) {
  children_.reserve(children.size());
  for (const child_rules& each : children) children_.push_back({each});
}

void supervision_protocol::on_started(std::size_t child) {
  if (children_[child].now == stage::starting) children_[child].now = stage::running;
}

void supervision_protocol::on_ended(std::size_t child, ending how, instant now) {
  child_state& ended = children_[child];
  if (ended.is_condemned) return lay_to_rest(ended);
  ended.now = stage::done;
  const restart policy = ended.rules.restart;
  if (policy == restart::temporary || (policy == restart::transient && how == ending::normal)) return;
  if (!may_restart(ended, how, now)) {
    culprit_ = child;
    return shut_down();
  }
  if (rules_.strategy != strategy::one_for_one)
    condemn_from(rules_.strategy == strategy::one_for_all ? 0 : child);
  ended.now = stage::waiting;
  ended.due = later(now, backoff());
}

void supervision_protocol::shut_down() {
  is_ending_ = true;
  condemn_from(0);
}

void supervision_protocol::lay_to_rest(child_state& child) const {
  child.now = is_ending_ || child.rules.restart == restart::temporary ? stage::done : stage::waiting;
  child.is_condemned = false;
  child.due = {};
}

bool supervision_protocol::may_restart(const child_state& child, ending how, instant now) {
  if (how == ending::lost_with_process) {
    if (latest_loss_ && child.started < *latest_loss_ && now - *latest_loss_ < one_incident) return true;
    latest_loss_ = now;
  }
  while (!restarts_.empty() && later(restarts_.front(), rules_.period) <= now) restarts_.pop_front();
  restarts_.push_back(now);
  return std::ssize(restarts_) <= rules_.max_restarts;
}

milliseconds supervision_protocol::backoff() const {
  if (restarts_.size() < 2) return {};
  milliseconds delay = std::min(rules_.backoff, rules_.max_backoff);
  for (std::size_t count = 2;
       count < restarts_.size() && delay > milliseconds{} && delay < rules_.max_backoff; ++count)
    delay += std::min(delay, rules_.max_backoff - delay);
  return delay;
}

void supervision_protocol::condemn_from(std::size_t first) {
  for (std::size_t index = first; index < children_.size(); ++index) {
    child_state& child = children_[index];
    if (child.now == stage::starting || child.now == stage::running) child.is_condemned = true;
    // As in OTP, a transient child that had finished starts again with its siblings.
    if (child.now == stage::done || (child.now == stage::waiting && is_ending_)) lay_to_rest(child);
  }
}

instant supervision_protocol::advance(instant now) {
  if (const auto deadline = stop_condemned(now)) return *deadline;
  if (!is_ending_) return start_waiting(now);
  if (!std::exchange(is_over_, true)) out_.finish(culprit_);
  return instant::max();
}

/// One at a time, the last first. Gives nothing once all have ended.
std::optional<instant> supervision_protocol::stop_condemned(instant now) {
  for (std::size_t index = children_.size(); index-- > 0;) {
    child_state& child = children_[index];
    if (!child.is_condemned) continue;
    if (std::exchange(child.now, stage::stopping) != stage::stopping) {
      child.due = later(now, child.rules.shutdown_timeout);
      out_.stop(index);
    }
    if (now < child.due) return child.due;
    out_.kill(index);
    lay_to_rest(child);
  }
  return std::nullopt;
}

instant supervision_protocol::start_waiting(instant now) {
  // Independent children need not wait for each other, once all have had their first start.
  const bool in_order = !is_ready_ || rules_.strategy != strategy::one_for_one;
  instant next = instant::max();
  for (std::size_t index = 0; index < children_.size(); ++index) {
    child_state& child = children_[index];
    if (child.now == stage::waiting && child.due <= now) {
      child.now = stage::starting;
      child.started = now;
      out_.start(index);
    }
    if (child.now == stage::waiting) next = std::min(next, child.due);
    if (in_order && (child.now == stage::waiting || child.now == stage::starting)) return next;
  }
  if (!std::exchange(is_ready_, true)) out_.announce_ready();
  return next;
}

}  // namespace troupe::native
