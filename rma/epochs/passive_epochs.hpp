// Passive-target synchronisation: MPI_Win_lock, MPI_Win_lock_all and the flushes.
#pragma once

#include "rma/epochs/open_epochs.hpp"
#include "rma/window_targets.hpp"

namespace troupe::rma {

class passive_epochs {
public:
  passive_epochs(const window_members& members, window_targets& targets, open_epochs& open)
      : members_(members), targets_(targets), open_(open) {}

  /// `is_nocheck` is MPI_MODE_NOCHECK, the program's promise that nobody will want a conflicting lock.
  void lock(int rank, lock_kind kind, bool is_nocheck);
  void unlock(int rank);
  void lock_all(bool is_nocheck);
  void unlock_all();

  /// With `origin_only`, as in MPI_Win_flush_local, the accesses need only be complete at the origin.
  void flush(int rank, bool origin_only);
  void flush_all(bool origin_only);
  void sync();

  /// Comes before each access to a remote target. Under `lock_all`, the first such access takes the lock.
  void lock_on_demand(int rank) {
    if (locks_on_demand_ && !targets_[rank].held && !acquire(rank, lock_kind::shared))
      members_.fail_for(rank);
  }
  /// Gives up every lock that this process holds, but closes no epoch.
  void release_all() {
    for (int rank = 0; rank < members_.size(); ++rank) release(rank);
  }

private:
  [[nodiscard]] bool acquire(int rank, lock_kind kind);
  [[nodiscard]] bool acquire_slowly(int rank, lock_kind kind);
  void release(int rank);
  void release_remote(int rank, lock_kind kind);
  void complete_at(int rank, bool origin_only);
  void complete_slowly(int rank, bool origin_only);
  void complete_everywhere(bool origin_only);

  const window_members& members_;
  window_targets& targets_;
  open_epochs& open_;
  bool locks_on_demand_ = false;
};

}  // namespace troupe::rma
