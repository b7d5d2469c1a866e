// The one lock of a rank, which is all that MPI_THREAD_MULTIPLE needs. At other thread levels it costs one
// branch. A waiting thread gives it up to any thread that wants it, and so does one that runs the callback of
// an attribute or a generalized request. It is recursive, because callbacks may call MPI.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace troupe {

class rank_lock {
public:
  /// The caller must not hold the lock. It may be disabled only while no other thread can want it.
  void enable(bool is_enabled = true) { enabled_ = is_enabled; }
  [[nodiscard]] bool is_enabled() const { return enabled_.load(std::memory_order_relaxed); }

  void lock();
  /// For a thread that comes seldom, and so does not make the lock shared.
  void lock_briefly();
  /// Wakes the sleeping threads, as the call that ends may have done what they wait for.
  void unlock();

  /// Lets other threads in for the length of `action`, however deeply the lock is held.
  void without(const std::function<void()>& action);

  /// Whether a second thread has ever taken it. Until then a waiting thread has no reason to release it.
  [[nodiscard]] bool is_shared() const { return is_shared_; }
  [[nodiscard]] bool is_wanted() const { return waiting_.load(std::memory_order_relaxed) > 0; }
  /// Lets a thread that wants the lock have its turn. A mutex alone would let the holder take it back first.
  void yield_to_waiter();

  /// One thread at a time, the poller, blocks in `sleep` until a peer or the supervisor wakes it. Other
  /// threads wake it with `wake_poller`.
  void sleep_as_poller(const std::function<void()>& sleep, std::function<void()> wake_poller);
  [[nodiscard]] bool has_poller() const { return static_cast<bool>(wake_poller_); }
  /// The other waiting threads sleep here until the poller wakes.
  void wait_for_poller();
  void wake_waiters();

private:
  void acquire();

  std::atomic<bool> enabled_ = false;
  std::mutex mutex_;
  std::condition_variable poller_woke_;
  std::atomic<std::thread::id> owner_;
  std::thread::id last_owner_;
  std::atomic<unsigned> waiting_ = 0, turns_ = 0;
  bool is_shared_ = false;
  int depth_ = 0;
  std::function<void()> wake_poller_;
};

/// Holds the lock, if there is one, for a scope.
class rank_guard {
public:
  explicit rank_guard(rank_lock& lock) : lock_(lock.is_enabled() ? &lock : nullptr) {
    if (lock_ != nullptr) [[unlikely]]
      lock_->lock();
  }
  rank_guard(const rank_guard&) = delete;
  rank_guard& operator=(const rank_guard&) = delete;
  ~rank_guard() {
    if (lock_ != nullptr) [[unlikely]]
      lock_->unlock();
  }

private:
  rank_lock* lock_;
};

}  // namespace troupe
