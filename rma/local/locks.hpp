// The two locks in a member's control block. Each names its holders, and whoever finds one of those gone
// takes its place. So SIGKILL between any two instructions leaves nothing stuck (fault rule 22).
#pragma once

#include "rma/window_members.hpp"

namespace troupe::rma {

enum class lock_kind : std::uint8_t { shared, exclusive };

/// The lock of MPI_Win_lock. An exclusive locker holds the token, and waits for the readers to leave. A
/// reader that finds the token held queues for it too, and passes it on at once. The token goes round the
/// queue in the order of the ranks, so nobody starves. The target locks on behalf of remote origins.
class epoch_lock {
public:
  epoch_lock(const window_members& members, int target)
      : members_(members), target_(target), control_(members[target].control) {}

  /// If this fails, the origin is queued. It will be woken, and must keep trying unless the window is revoked
  /// or the target is gone.
  [[nodiscard]] bool try_lock(int origin, lock_kind kind) const {
    if (kind == lock_kind::shared && control_->token == 0) {
      control_.readers().add(origin);
      if (control_->token == 0 && !control_.token_queue().contains(origin)) return true;
      stop_reading(origin);
    }
    return try_lock_with_token(origin, kind);
  }

  void unlock(int origin, lock_kind kind) const {
    if (kind == lock_kind::shared) return stop_reading(origin);
    pass_token(origin);
  }

  /// Called by the target: releases whatever a remote origin holds, or is yet to be handed.
  void drop_origin(int origin) const;
  void wake_waiters() const;

private:
  void stop_reading(int origin) const {
    control_.readers().remove(origin);
    if (const std::uint32_t holder = control_->token; holder != 0) wake(rank_of_holder(holder));
  }

  [[nodiscard]] bool try_lock_with_token(int origin, lock_kind kind) const;
  [[nodiscard]] bool try_take_token(int origin) const;
  void pass_token(int origin) const;
  [[nodiscard]] bool has_readers() const;
  [[nodiscard]] bool may_break_locks_of(int origin) const;
  void wake(int origin) const { members_.wake(members_.is_local(origin) ? origin : target_); }

  const window_members& members_;
  int target_;
  const control_block& control_;
};

/// Makes one piece of an accumulate atomic. Nobody holds it for long, so it needs no queue.
class update_lock {
public:
  update_lock(const window_members& members, int target)
      : members_(members), target_(target), control_(members[target].control) {}
  update_lock(const update_lock&) = delete;
  ~update_lock() {
    if (!is_held_) return;
    control_->updater = 0;
    wake_sleepers();
  }

  [[nodiscard]] bool try_lock();

  /// If this fails, this process is woken when it is worth trying again.
  [[nodiscard]] bool try_lock_or_queue() {
    if (try_lock()) return true;
    control_.update_sleepers().keep(members_.self());
    return try_lock();
  }

  /// Runs `change`, which is atomic in hardware, unless the lock is held. Any number of processes may do so
  /// at once, and only the changed word's cache line moves between them.
  template <class Change>
  [[nodiscard]] bool try_bypass(Change change) const {
    holder_word& atomic_target = members_.own().control->atomic_target;
    control_.atomic_users().keep(members_.self());
    atomic_target = as_holder(target_);
    const bool is_free = control_->updater == 0;
    if (is_free) change();
    atomic_target.store(0, std::memory_order_release);
    return is_free;
  }

  void wake_sleepers() const {
    control_.update_sleepers().drain([&](int sleeper) { members_.wake(sleeper); });
  }

private:
  [[nodiscard]] bool is_bypassed() const;

  const window_members& members_;
  int target_;
  const control_block& control_;
  bool is_held_ = false;
};

}  // namespace troupe::rma
