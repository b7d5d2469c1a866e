#include "rma/local/locks.hpp"

#include <optional>

namespace troupe::rma {

[[gnu::noinline]] bool epoch_lock::try_lock_with_token(int origin, lock_kind kind) const {
  const rank_set queue = control_.token_queue();
  if (!try_take_token(origin)) {
    queue.keep(origin);
    if (!try_take_token(origin)) return false;
  }
  if (queue.contains(origin)) queue.remove(origin);
  if (kind == lock_kind::exclusive) return !has_readers();
  control_.readers().add(origin);
  pass_token(origin);
  return true;
}

bool epoch_lock::try_take_token(int origin) const {
  std::uint32_t holder = control_->token;
  if (holder == as_holder(origin)) return true;
  if (holder != 0 && !may_break_locks_of(rank_of_holder(holder))) return false;
  return control_->token.compare_exchange_strong(holder, as_holder(origin));
}

[[gnu::noinline]] void epoch_lock::pass_token(int origin) const {
  const rank_set queue = control_.token_queue();
  std::optional<int> next;
  queue.for_each([&](int queued) {
    if (may_break_locks_of(queued)) return queue.remove(queued);
    if (!next || (*next < origin && queued > origin)) next = queued;
  });
  control_->token = next ? as_holder(*next) : 0;
  // Wakes all, since one may know that the next in turn is dead while this process does not yet.
  queue.for_each([&](int queued) { wake(queued); });
}

bool epoch_lock::has_readers() const {
  bool found = false;
  control_.readers().for_each([&](int reader) {
    if (may_break_locks_of(reader)) return control_.readers().remove(reader);
    found = true;
  });
  return found;
}

bool epoch_lock::may_break_locks_of(int origin) const {
  // The target may still be carrying out a dead origin's writes.
  if (!members_.is_local(origin)) return control_.dropped_origins().contains(origin);
  if (!members_.is_gone(origin)) return false;
  control_.dropped_origins().keep(origin);
  return control_->served_origin != as_holder(origin);
}

void epoch_lock::drop_origin(int origin) const {
  control_.dropped_origins().add(origin);
  control_.readers().remove(origin);
  wake_waiters();
}

void epoch_lock::wake_waiters() const {
  if (const std::uint32_t holder = control_->token; holder != 0) wake(rank_of_holder(holder));
  control_.token_queue().for_each([&](int queued) { wake(queued); });
}

bool update_lock::try_lock() {
  std::uint32_t holder = control_->updater;
  if (holder != 0 && !members_[rank_of_holder(holder)].has_ended) return false;
  if (!control_->updater.compare_exchange_strong(holder, as_holder(members_.self()))) return false;
  is_held_ = window_members::spin_until([&] { return !is_bypassed(); });
  if (is_held_) return true;
  // The end of a bypass wakes nobody, which saves it a fence. So those that wait for the lock must not sleep.
  control_->updater = 0;
  control_.update_sleepers().for_each([&](int sleeper) { members_.wake(sleeper); });
  members_.progress().stay_awake();
  return false;
}

bool update_lock::is_bypassed() const {
  bool found = false;
  control_.atomic_users().for_each([&](int rank) {
    found |= members_[rank].control->atomic_target == as_holder(target_) && !members_[rank].has_ended;
  });
  return found;
}

}  // namespace troupe::rma
