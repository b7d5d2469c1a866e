// The one lock of a rank, which is all that MPI_THREAD_MULTIPLE needs. A waiting thread gives it up to any
// thread that wants it, and so does one that runs the callback of an attribute or a generalized request. It
// is recursive, because callbacks may call MPI.
//
// At other thread levels a call takes no lock, and only counts itself with plain stores. A thread of Troupe's
// own can still borrow the lock: it enables it, and has the kernel fence all threads before it reads the
// counts.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace troupe {

class rank_lock {
public:
  /// The caller must not hold the lock. It may be disabled only while no other thread can want it.
  void enable(bool is_threaded = true) { is_threaded ? mode_ |= threaded : mode_ &= ~threaded; }
  [[nodiscard]] bool is_threaded() const { return (mode_.load(std::memory_order_relaxed) & threaded) != 0; }
  [[nodiscard]] bool is_enabled() const { return mode_.load(std::memory_order_acquire) != 0; }

  /// Asks the kernel for what `begin_borrowing` needs, which is quick only before a second thread starts.
  static void prepare_borrowing();
  /// Enables the lock until `end_borrowing`. False if a call is under way without it.
  bool begin_borrowing();
  void end_borrowing() { mode_ &= ~borrowed; }
  bool try_lock_briefly();
  /// For a thread that has done nothing that others wait for, or found none asleep.
  void unlock_briefly();

  void lock();
  /// For a thread that makes no call, and so leaves the name of the current one alone.
  void lock_briefly();
  /// Wakes the sleeping threads, as the call that ends may have done what they wait for.
  void unlock();

  /// Lets other threads in for the length of `action`, however deeply the lock is held.
  void without(const std::function<void()>& action);

  /// Whether another thread is in a call. Otherwise a waiting thread has no reason to release it.
  [[nodiscard]] bool is_shared() const { return suspended_calls_ > 0 || is_wanted(); }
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
  friend class rank_guard;

  static constexpr std::uint8_t threaded = 1, borrowed = 2;

  void acquire();
  /// Threads have counts of their own, as far as their hashes differ. Programs do call MPI_Comm_rank from all
  /// their threads at once, whatever level they have asked for.
  std::atomic<std::uint8_t>& own_unlocked_calls() {
    return unlocked_calls_[reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer()) *
                               0x9e3779b97f4a7c15 >>
                           56];
  }

  std::atomic<std::uint8_t> mode_ = 0;
  std::array<std::atomic<std::uint8_t>, 256> unlocked_calls_{};
  std::mutex mutex_;
  std::condition_variable poller_woke_;
  std::atomic<std::thread::id> owner_;

  std::atomic<unsigned> waiting_ = 0, turns_ = 0;
  /// The threads that have released it in the middle of a call.
  unsigned suspended_calls_ = 0;
  int depth_ = 0;
  std::function<void()> wake_poller_;
};

/// Holds the lock, if there is one, for a scope.
class rank_guard {
public:
  [[gnu::always_inline]] explicit rank_guard(rank_lock& lock) : lock_(lock) {
    if (!lock.is_enabled()) [[likely]] {
      calls_ = &lock.own_unlocked_calls();
      count(1);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (!lock.is_enabled()) [[likely]]
        return;
      count(-1);
      calls_ = nullptr;
    }
    lock.lock();
  }
  rank_guard(const rank_guard&) = delete;
  rank_guard& operator=(const rank_guard&) = delete;
  [[gnu::always_inline]] ~rank_guard() {
    if (calls_ != nullptr) [[likely]] {
      count(-1);
    } else {
      lock_.unlock();
    }
  }

private:
  [[gnu::always_inline]] void count(int change) const {
    calls_->store(static_cast<std::uint8_t>(calls_->load(std::memory_order_relaxed) + change),
                  std::memory_order_release);
  }

  rank_lock& lock_;
  /// Null if it holds the lock.
  std::atomic<std::uint8_t>* calls_ = nullptr;
};

}  // namespace troupe
