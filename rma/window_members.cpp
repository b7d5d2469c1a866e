#include "rma/window_members.hpp"

namespace troupe::rma {

window_members::window_members(ref<communicator> comm)
    : comm_(std::move(comm)),
      progress_(comm_->owner().progress()),
      self_(comm_->position()),
      size_(comm_->size()),
      members_(size_) {
  for (const process_id process : comm_->failures()) on_down(process);
  comm_->owner().faults().listen(*this);
}

void window_members::on_down(process_id process) {
  const auto rank = comm_->everyone()->rank_of(process);
  if (!rank) return;
  members_[*rank].has_ended = true;
  has_ended_members_ = true;
}

void window_members::fail_for(int rank) const {
  if (comm_->is_revoked()) fail(error_class::revoked, "the window has been revoked");
  const process_names& names = comm_->owner().names();
  const process_id member = (*comm_->everyone())[rank];
  if (members_[rank].has_ended)
    fail(error_class::proc_failed, "rank {} of the window has failed{}", rank, names.identify(member, rank));
  fail(error_class::proc_failed, "rank {} of the window has freed it, after another process failed{}", rank,
       names.identify(member, rank));
}

void window_members::fail_as(const first_error& first) const {
  if (is_revoked() || is_fault(first.kind)) fail_for(first.rank);
  if (first.kind != error_class::rma_range)
    fail(first.kind, "an access could not reach the memory of rank {}, or its own buffer", first.rank);
  fail(first.kind, "an access was outside the memory that rank {} has attached", first.rank);
}

void window_members::refuse(int rank, const char* cause) const {
  if (is_revoked() || is_gone(rank)) fail_for(rank);
  fail(error_class::rma_sync, "rank {} {}", rank, cause);
}

[[gnu::noinline]] void window_members::wake(int rank) const {
  if (rank == self()) return;
  if (peer& sleeper = comm_->peer_at(rank); !sleeper.has_ended()) sleeper.get_channel().wake();
}

}  // namespace troupe::rma
