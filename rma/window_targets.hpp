// What a process has under way at each target of a window, as an origin, and how it waits for those accesses
// to complete. All kinds of epoch share it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "rma/local/locks.hpp"
#include "rma/local/offers.hpp"
#include "rma/remote/remote_link.hpp"

namespace troupe::rma {

struct target_state {
  /// By MPI_Win_lock, and by MPI_Win_start.
  bool is_locked = false;
  bool is_started = false;
  /// It is in the list of the targets that may have accesses to complete.
  bool is_listed = false;
  /// There has been an access that no answer confirms. If the target is gone, the epoch has failed.
  bool is_accessed = false;
  /// The lock that has been taken or requested, which is none under MPI_MODE_NOCHECK.
  std::optional<lock_kind> held;
  /// Null until the first command to a remote target.
  std::unique_ptr<remote_link> link;
  /// Null until the first access to a local target's private memory.
  std::unique_ptr<offer_batch> offers;
};

class window_targets {
public:
  explicit window_targets(const window_members& members) : members_(members), targets_(members.size()) {}

  target_state& operator[](int rank) { return targets_[rank]; }
  remote_link& link_to(int rank);
  offer_batch& offers_to(int rank);
  /// It must come before anything that tells others of the accesses to a local target, such as an unlock.
  void complete_offers(int rank) {
    if (targets_[rank].offers) targets_[rank].offers->complete();
  }

  [[nodiscard]] bool has_remote() const { return has_remote_; }
  void note_remote() { has_remote_ = true; }
  /// Local origins may make offers to this process.
  void note_offers() { expects_offers_ = true; }

  void note_plain_store() { has_plain_stores_ = true; }
  /// Orders the puts so far before all that follows. An update is in order already, by its lock or its atomic
  /// instruction.
  void fence_stores() {
    if (std::exchange(has_plain_stores_, false)) os::full_fence();
  }

  /// Has `complete_all` include the target.
  void list(int rank) {
    if (!targets_[rank].is_listed) add_to_list(rank);
  }

  // These wait for the accesses so far, and return their error rather than throw it. With `origin_only`, they
  // wait only until the origin's buffers are free.

  error_class complete(int rank, bool origin_only);
  first_error complete_all(bool origin_only);

  /// For the end of a call that may not have waited.
  void make_progress() {
    if (++calls_without_progress_ % calls_between_polls == 0) {
      members_.progress().poll_or_yield();
    } else if (has_remote_ || expects_offers_) {
      members_.progress().poll();
    }
  }

private:
  /// A program may spin on calls that never wait, while other ranks need this one to make progress or to give
  /// up its core.
  static constexpr unsigned calls_between_polls = 64;

  void add_to_list(int rank);

  const window_members& members_;
  std::vector<target_state> targets_;
  std::vector<int> listed_;
  bool has_remote_ = false, expects_offers_ = false, has_plain_stores_ = false;
  unsigned calls_without_progress_ = 0;
};

}  // namespace troupe::rma
