#include "rma/epochs/passive_epochs.hpp"

namespace troupe::rma {

bool passive_epochs::acquire(int rank, lock_kind kind) {
  if (members_.is_gone(rank)) return false;
  if (!members_.is_local(rank) || !epoch_lock(members_, rank).try_lock(members_.self(), kind))
    return acquire_slowly(rank, kind);
  targets_[rank].held = kind;
  return true;
}

/// A remote lock is only requested here. The target executes no later command until it has granted the lock.
[[gnu::noinline]] bool passive_epochs::acquire_slowly(int rank, lock_kind kind) {
  if (members_.is_local(rank)) {
    const epoch_lock lock(members_, rank);
    if (!members_.wait_for(rank, [&] { return lock.try_lock(members_.self(), kind); })) return false;
    targets_[rank].held = kind;
  } else {
    targets_[rank].held = kind;
    targets_.link_to(rank).add_command(kind == lock_kind::shared ? opcode::lock_shared
                                                                 : opcode::lock_exclusive);
  }
  return true;
}

void passive_epochs::release(int rank) {
  targets_.complete_offers(rank);
  const std::optional<lock_kind> held = std::exchange(targets_[rank].held, std::nullopt);
  // After a revocation the data may be half written, so the lock stays held. The revocation ends all waits
  // for it.
  if (!held || members_.is_revoked()) return;
  if (members_.is_local(rank)) return epoch_lock(members_, rank).unlock(members_.self(), *held);
  release_remote(rank, *held);
}

[[gnu::noinline]] void passive_epochs::release_remote(int rank, lock_kind kind) {
  targets_.list(rank);
  targets_.link_to(rank).add_command(kind == lock_kind::shared ? opcode::unlock_shared
                                                               : opcode::unlock_exclusive);
}

[[gnu::flatten]] void passive_epochs::lock(int rank, lock_kind kind, bool is_nocheck) {
  members_.check_revocation();
  if (rank == proc_null) return;
  open_.check_no_access_epoch(true);
  if (targets_[rank].is_locked) members_.refuse(rank, "is locked by this process already");
  if (is_nocheck ? members_.is_gone(rank) : !acquire(rank, kind)) members_.fail_for(rank);
  targets_[rank].is_locked = true;
  ++open_.locks;
  open_.fence = fence_state::closed;
}

[[gnu::flatten]] void passive_epochs::unlock(int rank) {
  members_.progress().read_mail();
  if (rank == proc_null) return members_.raise({});
  if (!targets_[rank].is_locked) members_.refuse(rank, "has not been locked by MPI_Win_lock");
  targets_[rank].is_locked = false;
  --open_.locks;
  release(rank);
  complete_at(rank, false);
}

void passive_epochs::lock_all(bool is_nocheck) {
  members_.check_revocation();
  open_.check_no_access_epoch(false);
  for (int rank = 0; rank < members_.size() && !is_nocheck; ++rank) {
    // A target that is gone is no error: the epoch is open to the survivors.
    if (members_.is_local(rank) && !acquire(rank, lock_kind::shared)) members_.raise({});
  }
  open_.has_locked_all = true;
  locks_on_demand_ = !is_nocheck;
  open_.fence = fence_state::closed;
}

void passive_epochs::unlock_all() {
  members_.progress().read_mail();
  if (!std::exchange(open_.has_locked_all, false)) {
    members_.raise({});
    fail(error_class::rma_sync, "MPI_Win_lock_all has opened no epoch");
  }
  locks_on_demand_ = false;
  release_all();
  complete_everywhere(false);
}

[[gnu::flatten]] void passive_epochs::flush(int rank, bool origin_only) {
  members_.check_revocation();
  if (rank == proc_null) return;
  if (!targets_[rank].is_locked && !open_.has_locked_all)
    members_.refuse(rank, "is not in a passive-target epoch");
  complete_at(rank, origin_only);
}

void passive_epochs::flush_all(bool origin_only) {
  members_.check_revocation();
  if (open_.locks == 0 && !open_.has_locked_all)
    fail(error_class::rma_sync, "no passive-target epoch is open");
  complete_everywhere(origin_only);
}

void passive_epochs::complete_at(int rank, bool origin_only) {
  if (!origin_only) targets_.fence_stores();
  if (members_.is_local(rank) && !members_.is_gone(rank) && !targets_[rank].offers) {
    targets_[rank].is_accessed &= origin_only;
    members_.raise({});
  } else {
    complete_slowly(rank, origin_only);
  }
  targets_.make_progress();
}

[[gnu::noinline]] void passive_epochs::complete_slowly(int rank, bool origin_only) {
  const bool was_gone = members_.is_gone(rank);
  const error_class result = targets_.complete(rank, origin_only);
  if (was_gone) members_.fail_for(rank);
  members_.raise({result, rank});
}

void passive_epochs::complete_everywhere(bool origin_only) {
  if (!origin_only) targets_.fence_stores();
  members_.raise(targets_.complete_all(origin_only));
  targets_.make_progress();
}

void passive_epochs::sync() {
  members_.progress().poll_or_yield();
  os::full_fence();
  members_.raise({});
}

}  // namespace troupe::rma
