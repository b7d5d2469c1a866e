#include "actors/rank/rank_lock.hpp"

#include <utility>

namespace troupe {

void rank_lock::lock() {
  if (owner_.load(std::memory_order_relaxed) != std::this_thread::get_id()) {
    mutex_.lock();
    owner_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  }
  ++depth_;
}

void rank_lock::unlock() {
  if (--depth_ > 0) return;
  spread_news();
  owner_.store({}, std::memory_order_relaxed);
  mutex_.unlock();
}

void rank_lock::without(const std::function<void()>& action) {
  if (owner_.load(std::memory_order_relaxed) != std::this_thread::get_id()) return action();
  const int depth = std::exchange(depth_, 0);
  owner_.store({}, std::memory_order_relaxed);
  mutex_.unlock();
  action();
  lock();
  depth_ = depth;
}

void rank_lock::keep_watch(const std::function<void()>& sleep, std::function<void()> rouse) {
  rouse_ = std::move(rouse);
  without(sleep);
  rouse_ = nullptr;
  news_.notify_all();
}

void rank_lock::await_news() {
  const int depth = std::exchange(depth_, 0);
  owner_.store({}, std::memory_order_relaxed);
  std::unique_lock held(mutex_, std::adopt_lock);
  news_.wait(held);  // NOLINT(bugprone-spuriously-wake-up-functions): the caller loops.
  held.release();
  owner_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  depth_ = depth;
}

void rank_lock::spread_news() {
  // The watcher wakes the others when it gets up.
  if (rouse_) rouse_();
}

}  // namespace troupe
