#include "tests/simulation/cluster/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace troupe::simulation {

bool timeline::is_later(const event& one, const event& other) {
  return one.due != other.due ? one.due > other.due : one.number > other.number;
}

void timeline::at(instant due, action what, bool is_message) {
  if (due == never) return;
  events_.push_back({due, scheduled_++, round_ + (is_message ? 1 : 0), std::move(what)});
  std::push_heap(events_.begin(), events_.end(), is_later);
}

bool timeline::step(instant limit) {
  if (events_.empty() || events_.front().due > limit) return false;
  std::pop_heap(events_.begin(), events_.end(), is_later);
  const event next = std::move(events_.back());
  events_.pop_back();
  now_ = std::max(now_, next.due);
  round_ = next.round;
  most_rounds_ = std::max(most_rounds_, round_);
  ++steps_;
  fingerprint_ = scramble(fingerprint_ + now_.time_since_epoch().count()) + next.number;
  next.what();
  return true;
}

void timeline::note(const std::string& who, const std::string& what) const {
  const std::chrono::duration<double> seconds = now_.time_since_epoch();
  if (trace) trace(fmt::format("{:10.6f}  {:8} {}", seconds.count(), who, what));
}

void actor::after(duration delay, action timer) {
  time.at(time.now() + delay,
          [this, timer = std::move(timer)]() mutable { perform(std::move(timer), timers_); });
}

void actor::pause(duration span) {
  ++pauses_;
  time.at(time.now() + span, [this] { wake(); });
}

void actor::set_stopped(bool is_stopped) {
  if (std::exchange(is_stopped_, is_stopped) == is_stopped) return;
  is_stopped ? void(++pauses_) : time.at(time.now(), [this] { wake(); });
}

void actor::perform(action what, std::vector<action>& backlog) {
  if (!is_alive_) return;
  if (pauses_ == 0) return what();
  backlog.push_back(std::move(what));
}

// Sockets come before deadlines, as in the real loop.
void actor::wake() {
  if (--pauses_ > 0) return;
  for (action& each : std::exchange(messages_, {})) perform(std::move(each), messages_);
  for (action& each : std::exchange(timers_, {})) perform(std::move(each), timers_);
}

}  // namespace troupe::simulation
