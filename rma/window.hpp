// A window as one of its members keeps it: its creation and freeing, and the way of each access. The classes
// in epochs/ have the synchronisation calls.
//
// Every function throws what goes wrong. One that closes an epoch closes it even then (fault rule 22).
#pragma once

#include <memory>
#include <optional>

#include "rma/epochs/fence_epochs.hpp"
#include "rma/epochs/passive_epochs.hpp"
#include "rma/epochs/pscw_epochs.hpp"
#include "rma/local/local_memory.hpp"
#include "rma/range_checker.hpp"
#include "rma/remote/server.hpp"
#include "rma/window_allocation.hpp"

namespace troupe::rma {

class window {
public:
  /// Collective over `parent`.
  window(communicator& parent, const specification& own);
  window(const window&) = delete;
  ~window();

  [[nodiscard]] const window_members& members() const { return members_; }
  [[nodiscard]] flavour kind() const { return kind_; }

  /// Fails while an epoch is open, unless there has been a fault.
  void check_may_close() const;
  /// Collective. Whatever it throws, nobody touches this process's part afterwards (fault rule 23).
  void close();

  /// Fails unless the window is dynamic.
  region_log& attached();

  void perform(const access& whole);
  /// The request-based form. A fault is not thrown, but is the request's outcome (fault rule 6).
  std::unique_ptr<request> begin(const access& whole);

  fence_epochs& fences() { return fences_; }
  pscw_epochs& pscw() { return pscw_; }
  passive_epochs& passive() { return passive_; }

private:
  /// Frees the window without waiting for the other members.
  void leave();
  void send_leave(int rank) const;

  /// Checks that an epoch is open to the target, and records the access in it.
  void admit(int rank);
  [[nodiscard]] std::byte* locate_run(const target_buffer& where) const;
  void perform_slowly(const access& whole);

  window_memory memory_;
  window_members members_;
  flavour kind_;
  window_targets targets_{members_};
  range_checker ranges_{members_};
  /// Null if every member is local.
  std::unique_ptr<server> server_;
  /// Only if local members do not map this one's part.
  std::optional<offer_server> offer_server_;

  open_epochs open_;
  fence_epochs fences_{members_, targets_, open_};
  pscw_epochs pscw_{members_, targets_, open_};
  passive_epochs passive_{members_, targets_, open_};
  /// Every member has entered MPI_Win_free.
  bool is_closed_ = false;
};

// The way of an access to a mapped part is inline, so that the compiler knows its kind.

[[gnu::always_inline]] inline void window::perform(const access& whole) {
  members_.check_revocation();
  const int rank = whole.target.rank;
  if (rank == proc_null) return;
  admit(rank);
  if (whole.size == 0) return;
  if (whole.how.what == action::put) targets_.note_plain_store();
  std::byte* const there = locate_run(whole.target);
  if (there == nullptr || !local_memory(members_, rank).try_perform_at(whole, there)) perform_slowly(whole);
}

[[gnu::always_inline]] inline void window::admit(int rank) {
  target_state& state = targets_[rank];
  if (!state.is_locked && !open_.has_locked_all && !state.is_started) {
    if (open_.fence == fence_state::closed) members_.refuse(rank, "is not in an open access epoch");
    open_.fence = fence_state::in_use;
  }
  targets_.list(rank);
  const bool is_gone = members_.is_gone(rank);
  if (is_gone || members_.is_local(rank)) state.is_accessed = true;
  if (is_gone) members_.fail_for(rank);
}

/// Null unless the target buffer is one run within a mapped part. A dynamic window's parts are empty.
[[gnu::always_inline]] inline std::byte* window::locate_run(const target_buffer& where) const {
  const member& owner = members_[where.rank];
  std::int64_t offset = 0;
  if (!owner.is_mapped || !where.type->is_dense() ||
      __builtin_mul_overflow(where.displacement, owner.unit, &offset) ||
      __builtin_add_overflow(offset, where.type->true_lower_bound(), &offset))
    return nullptr;
  const bool fits = offset >= 0 && static_cast<std::int64_t>(where.size()) <= owner.size - offset;
  return fits ? owner.base + offset : nullptr;
}

}  // namespace troupe::rma
