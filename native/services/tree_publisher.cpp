#include "native/services/tree_publisher.hpp"

#include <algorithm>
#include <unordered_set>

namespace troupe::native {

void tree_publisher::show(caf::actor_id owner, std::uint64_t line, note what) {
  std::unique_lock held(mutex_);
  notes_[{owner, line}] = std::move(what);
  publish_soon(held);
}

void tree_publisher::show_default(const note& what) {
  std::unique_lock held(mutex_);
  notes_.try_emplace({what.id, 0}, what);
  publish_soon(held);
}

void tree_publisher::on_end(caf::actor_id owner, const std::string& cause_of_failure) {
  std::unique_lock held(mutex_);
  const auto own = notes_.find({owner, 0});
  if (own == notes_.end()) return;
  if (!cause_of_failure.empty()) {
    own->second.state = "failed";
    own->second.cause = cause_of_failure;
    failures_.push_back(owner);
  }
  erase_from(owner, cause_of_failure.empty() ? 0 : 1);
  if (failures_.size() > most_failures_shown) {
    erase_from(failures_.front(), 0);
    failures_.pop_front();
  }
  publish_soon(held);
}

tree_publisher::delay_id tree_publisher::show_delay(inspection::actor_delay what, timers::time_point since) {
  what.seconds = std::chrono::duration<double>(since.time_since_epoch()).count();
  std::unique_lock held(mutex_);
  const delay_id id = ++last_delay_;
  delays_.emplace(id, std::move(what));
  publish_soon(held);
  return id;
}

void tree_publisher::hide_delay(delay_id id) {
  if (id == 0) return;
  std::unique_lock held(mutex_);
  delays_.erase(id);
  publish_soon(held);
}

void tree_publisher::show_name(const std::string& name, bool is_given) {
  std::unique_lock held(mutex_);
  if (is_given ? names_.insert(name).second : names_.erase(name) > 0) publish_soon(held);
}

void tree_publisher::show_lost_names(const std::string& supervisor, std::vector<std::string> children) {
  const delay_id id = show_delay({.what = inspection::actor_delay::kind::lost_names,
                                  .owner = supervisor,
                                  .children = std::move(children)},
                                 clock_.now());
  std::unique_lock held(mutex_);
  lost_names_.push_back(id);
  if (lost_names_.size() <= most_failures_shown) return;
  delays_.erase(lost_names_.front());
  lost_names_.pop_front();
  publish_soon(held);
}

void tree_publisher::erase_from(caf::actor_id owner, std::uint64_t line) {
  notes_.erase(notes_.lower_bound({owner, line}), notes_.lower_bound({owner + 1, 0}));
}

void tree_publisher::publish_soon(std::unique_lock<std::mutex>& held) {
  if (std::exchange(is_due_, true)) return;
  held.unlock();
  clock_.at(clock_.now() + pause_.load(), timers::action([this] { publish(); }));
}

void tree_publisher::publish() {
  // More would not fit on the rank's status board.
  constexpr std::size_t most_notes = 2000, most_delays = 64, most_names = 512;
  const timers::time_point start = clock_.now();
  inspection::actor_list all;
  std::unordered_set<std::uint64_t> ids;
  {
    const std::lock_guard held(mutex_);
    is_due_ = false;
    std::size_t seen = 0;
    for (auto next = notes_.begin(); next != notes_.end() && ids.size() < most_notes; ++next, ++seen) {
      if (ids.insert(next->second.id).second) all.actors.push_back(next->second);
    }
    all.omitted = notes_.size() - seen;
    for (auto next = delays_.begin(); next != delays_.end() && all.delays.size() < most_delays; ++next)
      all.delays.push_back(next->second);
    std::copy_n(names_.begin(), std::min(names_.size(), most_names), std::back_inserter(all.names));
  }
  port_.publish(std::move(all));
  // The actors stand still meanwhile, so a large tree on a busy host is published less often.
  pause_ = std::clamp(10 * (clock_.now() - start), shortest_pause, longest_pause);
}

}  // namespace troupe::native
