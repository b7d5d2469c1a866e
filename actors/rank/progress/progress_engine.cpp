#include "actors/rank/progress/progress_engine.hpp"

#include <sched.h>

#include <algorithm>

#include "actors/rank/introspection/current_call.hpp"
#include "model/error.hpp"
#include "model/settings.hpp"
#include "os/process/limits.hpp"
#include "os/processor.hpp"
#include "transport/host/wake.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// A rank with a core of its own spins for a few message latencies. For the rest of the setting `spin_time`
/// it yields between polls.
constexpr auto pure_spin_time = 20us;
/// On an oversubscribed host each yield lets every other rank of the core run, so few are needed.
constexpr unsigned oversubscribed_yields = 32;
/// Ranks that take turns by yielding move to a processor chosen by their ids, since the kernel would leave
/// most of them on one. They stay unbound. A move costs about as much as this many waits, so only a rank that
/// has had that many without sleeping makes one.
constexpr unsigned turns_before_rebalance = 8, turns_between_rebalances = 64;
constexpr unsigned turns_between_clock_reads = 32;
constexpr unsigned turns_between_reports = 4;
constexpr unsigned empty_tests_before_yield = 256;

/// A rank that cannot take in what arrives, for lack of memory or of a descriptor, exits. An error would
/// reach whichever call happened to be polling, and the message's own receive would wait for ever. A death,
/// in contrast, is reported to every rank.
[[noreturn, gnu::cold]] void exit_on_exhaustion() try { throw; } catch (const std::bad_alloc& problem) {
  os::exit_on_error(problem);
} catch (const std::system_error& problem) {
  os::exit_on_error(problem);
}

bool run_all(linked_list<task>& batch) {
  bool happened = false;
  while (!batch.empty()) {
    task& next = batch.front();
    batch.pop_front();
    happened |= next.run();
  }
  return happened;
}

}  // namespace

transport& progress_engine::transport_to(process_id peer) {
  const auto reaches = [peer](const auto& each) { return each->reaches(peer); };
  if (open_network_ && std::ranges::none_of(transports_, reaches)) open_network_(peer);
  const auto found = std::ranges::find_if(transports_, reaches);
  if (found == transports_.end())
    fail(error_class::other, "no transport reaches a process that the operation needs");
  return **found;
}

void progress_engine::schedule_after(std::chrono::nanoseconds delay, task& work) {
  work.unschedule();
  work.due_ = clock::now() + delay;
  const auto earlier = std::find_if(delayed_.rbegin(), delayed_.rend(),
                                    [&](const task& other) { return other.due_ <= work.due_; });
  delayed_.insert(earlier.base(), work);
}

bool progress_engine::poll() try {
  polls_.store(polls() + 1, std::memory_order_relaxed);
  bool happened = read_mail();
  for (const auto& each : transports_) happened |= each->poll();
  if (!delayed_.empty()) [[unlikely]]
    release_due_tasks();
  if (!ready_.empty()) happened |= run_tasks();
  if (!happened) return false;
  if constexpr (is_inspectable) resources_.page.done.turns.add();
  if (resources_.lock.is_enabled()) resources_.lock.wake_waiters();
  return true;
} catch (...) {
  exit_on_exhaustion();
}

std::vector<int> progress_engine::poll_in_background() try {
  bool happened = reads_mail_in_background_ && read_mail();
  for (const auto& each : transports_) happened |= each->descriptor() >= 0 && each->poll();

  linked_list<task> batch;
  visit_each(ready_, [&](task& each) {
    if (!each.may_run_in_background()) return;
    each.unschedule();
    batch.push_back(each);
  });
  happened |= run_all(batch);
  if (happened) resources_.page.done.turns.add();
  if (happened ||
      !std::ranges::all_of(transports_, [](const auto& each) { return each->prepare_to_sleep(); }))
    return {};

  std::vector<int> descriptors = network_descriptors();
  if (reads_mail_in_background_) descriptors.push_back(resources_.sleeper.link());
  return descriptors;
} catch (...) {
  exit_on_exhaustion();
}

std::vector<int> progress_engine::network_descriptors() const {
  std::vector<int> descriptors;
  for (const auto& each : transports_) {
    if (each->descriptor() >= 0) descriptors.push_back(each->descriptor());
  }
  return descriptors;
}

void progress_engine::poll_or_yield(wait_reason why) {
  if (std::exchange(next_sample_.at_next_start, false)) observer_->on_test_start();
  if (poll()) {
    empty_tests_ = 0;
    next_sample_ = first_sample;
    return;
  }
  if (is_oversubscribed() || ++empty_tests_ % empty_tests_before_yield == 0) {
    yields_here().note_yield(clock::now());
    yield();
    poll();
  }
  if (observer_ != nullptr && --next_sample_.empty_tests == 0) next_sample_ = observer_->on_empty_test(why);
}

void progress_engine::take_mail() try {
  resources_.page.mail = 0;
  resources_.page.done.turns.add();
  resources_.read_mail();
  resources_.lock.wake_waiters();
} catch (...) {
  exit_on_exhaustion();
}

bool progress_engine::run_tasks() {
  linked_list<task> batch;
  batch.splice(batch.end(), ready_);
  return run_all(batch);
}

void progress_engine::release_due_tasks() {
  const instant now = clock::now();
  while (!delayed_.empty() && delayed_.front().due_ <= now) schedule(delayed_.front());
}

void progress_engine::release_delayed_tasks() {
  while (!delayed_.empty()) schedule(delayed_.front());
}

void progress_engine::back_off(backoff& idle, wait_scope& wait) {
  if (is_oversubscribed()) return back_off_oversubscribed(idle, wait);
  if (idle.yields == 0 && ++idle.turns % turns_between_clock_reads != 0) return os::relax();

  const instant now = clock::now();
  if (idle.since == instant{}) idle.since = now;
  const bool should_sleep = now - idle.since >= std::chrono::microseconds(value_of(setting::spin_time));
  if (!should_sleep && now - idle.since < pure_spin_time) return;
  report(wait);
  if (should_sleep) return sleep();
  ++idle.yields;
  yield_or_sleep(wait);
}

void progress_engine::back_off_oversubscribed(backoff& idle, wait_scope& wait) {
  if (idle.yields == 0 && ++busy_turns_ % turns_between_rebalances == turns_before_rebalance &&
      !resources_.lock.is_shared())
    resources_.home.go_home();
  const bool should_sleep = idle.yields++ >= oversubscribed_yields;
  if (should_sleep || idle.yields % turns_between_reports == 0) report(wait);
  if (!should_sleep) return yield_or_sleep(wait);
  busy_turns_ = 0;
  sleep();
}

void progress_engine::yield_or_sleep(wait_scope& wait) {
  const instant now = clock::now();
  shm::yield_record& record = yields_here();
  record.note_wait_start(last_waited_, now);
  if (record.are_yields_costly(now)) {
    report(wait);
    return sleep();
  }
  record.note_yield(now);
  yield();
  last_waited_ = clock::now();
  yields_here().note_return(now, last_waited_);
}

shm::yield_record& progress_engine::yields_here() const {
  auto& records = resources_.host.yields;
  return records[static_cast<unsigned>(::sched_getcpu()) % records.size()];
}

void progress_engine::report(wait_scope& wait) {
  if (observer_ != nullptr) observer_->on_idle(wait);
}

void progress_engine::yield() { resources_.lock.without(::sched_yield); }

bool progress_engine::sleep_once(std::span<const int> network, instant until) {
  if (poll() || !std::ranges::all_of(transports_, [](const auto& each) { return each->prepare_to_sleep(); }))
    return false;
  if (!delayed_.empty()) until = std::min(until, delayed_.front().due_);
  std::optional<std::chrono::nanoseconds> limit;
  if (until != instant::max()) limit = std::max(until - clock::now(), 0ns);
  resources_.page.done.sleeps.add();
  resources_.lock.sleep_as_poller([&] { resources_.sleeper.sleep(network, limit); },
                                  [&] { resources_.sleeper.wake_self(); });
  return true;
}

void progress_engine::sleep() {
  rank_lock& lock = resources_.lock;
  shm::sleeper& sleeper = resources_.sleeper;
  if (lock.has_poller()) return lock.wait_for_poller();

  const std::vector<int> network = network_descriptors();
  sleeper.announce(!network.empty());
  // Senders do not fence, so a record that was published just before the announcement brings no wake-up.
  // Spinning for a cache miss finds it nearly always, and a second poll at `recheck_at` finds it for certain.
  const instant now = clock::now(), recheck_at = now + shm::store_visibility_delay;
  yields_here().note_yield(now);
  for (unsigned turn = 0; turn < turns_between_clock_reads && !is_oversubscribed(); ++turn) os::relax();
  if (sleep_once(network, recheck_at) && sleeper.is_announced() && clock::now() >= recheck_at) {
    if (observer_ != nullptr) observer_->on_deep_sleep(true);
    resources_.host.set_dormant(resources_.page, true);
    sleep_once(network, instant::max());
    resources_.host.set_dormant(resources_.page, false);
    if (observer_ != nullptr) observer_->on_deep_sleep(false);
  }
  sleeper.mark_awake();
  last_waited_ = clock::now();
}

}  // namespace troupe
