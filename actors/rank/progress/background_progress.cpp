#include "actors/rank/progress/background_progress.hpp"

#include <poll.h>
#include <pthread.h>

#include "os/memory/futex.hpp"
#include "os/process/limits.hpp"
#include "os/process/threads.hpp"

namespace troupe {
namespace {

/// Each look costs the rank's core two context switches. So only recent demand gets frequent looks.
constexpr std::chrono::microseconds alert_interval{250};
constexpr std::chrono::milliseconds dozing_interval{10};
constexpr int alert_looks = 32;

}  // namespace

background_progress::background_progress(progress_engine& engine, rank_lock& lock)
    : engine_(engine), lock_(lock) {
  engine.demand().on_departure = [this] { on_departure(); };
}

void background_progress::on_departure() {
  has_new_demand_ = true;
  if (std::uint32_t expected = dozing; state_ == dozing && state_.compare_exchange_strong(expected, alert))
    os::futex_wake(state_);
  if (thread_.joinable() || state_ == stopping) return;
  try {
    const os::signals_blocked for_the_thread;
    thread_ = os::start_thread([this] { watch(); });
  } catch (const std::exception&) {
    state_ = stopping;  // At the limit on threads, transfers still advance inside MPI.
  }
}

void background_progress::stop() {
  if (!thread_.joinable()) return;
  state_ = stopping;
  os::futex_wake(state_);
  thread_.join();
  state_ = alert;
}

void background_progress::watch() {
  ::pthread_setname_np(::pthread_self(), "troupe-progress");
  for (int looks_left = 0; state_ != stopping;) {
    const unsigned polls = engine_.polls();
    looks_left = has_new_demand_.exchange(false) ? alert_looks : std::max(looks_left - 1, 0);
    if (looks_left > 0) {
      os::futex_wait(state_, alert, alert_interval);
    } else {
      doze();
    }
    if (engine_.polls() != polls || !engine_.demand().exists() || !lock_.begin_borrowing()) continue;
    serve(polls);
    lock_.end_borrowing();
  }
}

void background_progress::doze() {
  std::uint32_t expected = alert;
  if (!state_.compare_exchange_strong(expected, dozing)) return;
  if (!has_new_demand_)
    os::futex_wait(state_, dozing, engine_.demand().exists() ? std::optional(dozing_interval) : std::nullopt);
  expected = dozing;
  state_.compare_exchange_strong(expected, alert);
}

void background_progress::serve(unsigned polls) {
  while (state_ != stopping && engine_.demand().exists() && !lock_.is_wanted() && lock_.try_lock_briefly()) {
    // A thread that sleeps inside MPI is woken by the network itself.
    const bool is_attended = engine_.polls() != polls || lock_.has_poller();
    const std::vector<int> descriptors = is_attended ? std::vector<int>() : engine_.poll_in_background();
    lock_.unlock_briefly();
    if (is_attended) return;

    std::vector<pollfd> watched;
    watched.reserve(descriptors.size());
    for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
    if (!watched.empty()) ::poll(watched.data(), watched.size(), dozing_interval.count());
  }
}

}  // namespace troupe
