#include "actors/rank/progress/rank_lock.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <utility>

#include "actors/rank/introspection/current_call.hpp"

namespace troupe {
namespace {

bool membarrier(int command) { return ::syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

void rank_lock::prepare_borrowing() { membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED); }

bool rank_lock::begin_borrowing() {
  const auto is_free = [this] {
    return std::ranges::all_of(unlocked_calls_, [](const auto& calls) { return calls == 0; });
  };
  if (!is_free()) return false;
  prepare_borrowing();  // A restored process has to ask again.
  mode_ |= borrowed;
  if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) && is_free()) return true;
  end_borrowing();
  return false;
}

bool rank_lock::try_lock_briefly() {
  if (!mutex_.try_lock()) return false;
  owner_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  return true;
}

void rank_lock::unlock_briefly() {
  owner_.store({}, std::memory_order_relaxed);
  mutex_.unlock();
}

inline void rank_lock::acquire() {
  if (!mutex_.try_lock()) {
    ++waiting_;
    mutex_.lock();
    --waiting_;
    ++turns_;
  }
  owner_.store(std::this_thread::get_id(), std::memory_order_relaxed);
}

void rank_lock::lock_briefly() {
  acquire();
  ++depth_;
}

void rank_lock::lock() {
  if (owner_.load(std::memory_order_relaxed) != std::this_thread::get_id()) {
    acquire();
    set_current_call(nullptr);
  }
  ++depth_;
}

void rank_lock::yield_to_waiter() {
  const unsigned turns = turns_;
  without([&] {
    while (waiting_ > 0 && turns_ == turns) std::this_thread::yield();
  });
}

void rank_lock::unlock() {
  if (--depth_ > 0) return;
  wake_waiters();
  owner_.store({}, std::memory_order_relaxed);
  mutex_.unlock();
}

void rank_lock::without(const std::function<void()>& action) {
  if (owner_.load(std::memory_order_relaxed) != std::this_thread::get_id()) return action();
  const int depth = std::exchange(depth_, 0);
  const char* const call = current_call();
  ++suspended_calls_;
  owner_.store({}, std::memory_order_relaxed);
  mutex_.unlock();
  action();
  lock();
  --suspended_calls_;
  depth_ = depth;
  set_current_call(call);
}

void rank_lock::sleep_as_poller(const std::function<void()>& sleep, std::function<void()> wake_poller) {
  wake_poller_ = std::move(wake_poller);
  without(sleep);
  wake_poller_ = nullptr;
  poller_woke_.notify_all();
}

void rank_lock::wait_for_poller() {
  const int depth = std::exchange(depth_, 0);
  const char* const call = current_call();
  ++suspended_calls_;
  owner_.store({}, std::memory_order_relaxed);
  std::unique_lock held(mutex_, std::adopt_lock);
  poller_woke_.wait(held);  // NOLINT(bugprone-spuriously-wake-up-functions): the caller loops.
  held.release();
  --suspended_calls_;
  owner_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  depth_ = depth;
  set_current_call(call);
}

void rank_lock::wake_waiters() {
  // The poller wakes the other threads in turn.
  if (wake_poller_) wake_poller_();
}

}  // namespace troupe
