#include "rma/epochs/pscw_epochs.hpp"

#include <algorithm>

namespace troupe::rma {

std::vector<int> pscw_epochs::ranks_of(const group& some) const {
  std::vector<int> ranks;
  for (const process_id process : some.members()) {
    const auto rank = members_.comm().everyone()->rank_of(process);
    if (!rank) fail(error_class::group, "rank {} of the group is not a member of the window", ranks.size());
    ranks.push_back(*rank);
  }
  return ranks;
}

/// One bit for each pair is enough: a second post cannot come before the complete, nor a complete before the
/// wait.
void pscw_epochs::signal(int rank, opcode what) {
  // A revocation may have cut the epoch short. A member that has yet to hear of it must not see the epoch
  // succeed.
  if (members_.is_revoked() || members_.is_gone(rank)) return;
  if (!members_.is_local(rank)) {
    targets_.link_to(rank).add_command(what);
    return targets_.link_to(rank).send_open_batch();
  }
  const control_block& control = members_[rank].control;
  (what == opcode::post ? control.posted() : control.completed()).add(members_.self());
  members_.wake(rank);
}

void pscw_epochs::post(const group& origins) {
  members_.check_revocation();
  open_.check_not_exposed();
  open_.exposed_to = ranks_of(origins);
  for (const int origin : *open_.exposed_to) signal(origin, opcode::post);
}

void pscw_epochs::start(const group& targets) {
  members_.check_revocation();
  open_.check_no_access_epoch(false);
  std::vector<int> ranks = ranks_of(targets);
  const rank_set posted = members_.own().control.posted();
  for (const int rank : ranks) {
    if (members_.wait_for(rank, [&] { return posted.contains(rank); })) posted.remove(rank);
  }
  members_.raise({});
  for (const int rank : ranks) targets_[rank].is_started = true;
  open_.started = std::move(ranks);
  open_.fence = fence_state::closed;
}

void pscw_epochs::complete() {
  members_.progress().read_mail();
  if (!open_.started) {
    members_.raise({});
    fail(error_class::rma_sync, "MPI_Win_start has opened no epoch");
  }
  const std::vector<int> ranks = *std::exchange(open_.started, std::nullopt);
  first_error first;
  for (const int rank : ranks) {
    targets_[rank].is_started = false;
    if (members_.is_local(rank)) first.note(targets_.complete(rank, false), rank);
    if (members_.is_gone(rank)) first.note(error_class::proc_failed, rank);
    signal(rank, opcode::complete);
  }
  for (const int rank : ranks) {
    if (!members_.is_local(rank)) first.note(targets_.complete(rank, false), rank);
    targets_[rank].is_accessed = false;
  }
  members_.raise(first);
}

bool pscw_epochs::is_exposure_over() const {
  if (members_.is_revoked()) return true;
  if (!open_.exposed_to) fail(error_class::rma_sync, "MPI_Win_post has opened no epoch");
  const rank_set completed = members_.own().control.completed();
  return std::ranges::all_of(*open_.exposed_to,
                             [&](int rank) { return completed.contains(rank) || members_.is_gone(rank); });
}

void pscw_epochs::end_exposure() {
  const rank_set completed = members_.own().control.completed();
  first_error first;
  for (const int origin : std::exchange(open_.exposed_to, std::nullopt).value_or(std::vector<int>{})) {
    if (!completed.contains(origin)) first.note(error_class::proc_failed, origin);
    completed.remove(origin);
  }
  members_.raise(first);
}

void pscw_epochs::wait() {
  members_.progress().read_mail();
  members_.wait_until([&] { return is_exposure_over(); });
  end_exposure();
}

bool pscw_epochs::test() {
  members_.progress().poll_or_yield();
  if (!is_exposure_over()) return false;
  end_exposure();
  return true;
}

}  // namespace troupe::rma
