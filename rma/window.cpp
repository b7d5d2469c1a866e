#include "rma/window.hpp"

#include "actors/collective/constructors/construction.hpp"
#include "os/memory/memory_checkers.hpp"

namespace troupe::rma {

window::window(communicator& parent, const specification& own) : members_(copy_of(parent)), kind_(own.kind) {
  try {
    allocate_window(parent, own, members_, memory_);
  } catch (...) {
    // Others may have succeeded (fault rule 10), and may or may not take this process for local.
    for (int rank = 0; rank < members_.size(); ++rank) send_leave(rank);
    if (members_.own().control) local_memory::stop_incoming_copies(members_);
    throw;
  }
  if (kind_ == flavour::created) os::count_as_initialised(own.base, own.size);
  if (kind_ == flavour::dynamic) ranges_.make_dynamic();
  for (int rank = 0; rank < members_.size(); ++rank) {
    if (members_.is_local(rank) && !members_[rank].is_mapped && !offer_server_) {
      offer_server_.emplace(members_);
      targets_.note_offers();
    }
    if (members_.is_local(rank) || server_) continue;
    targets_.note_remote();
    const region_log* own_regions = ranges_.attached();
    server_ = std::make_unique<server>(members_, own_regions != nullptr ? &own_regions->current() : nullptr,
                                       [this](int leaver) {
                                         if (targets_[leaver].link) targets_[leaver].link->give_up();
                                       });
  }
}

window::~window() {
  if (is_closed_ && !server_) cache_for_reuse(std::move(memory_));
}

void window::check_may_close() const {
  members_.progress().read_mail();
  if (members_.is_revoked() || members_.has_ended_members()) return;
  if (open_.started || open_.locks > 0 || open_.has_locked_all) open_.check_no_access_epoch(false);
  open_.check_not_exposed();
}

void window::close() {
  try {
    // After a fault, a lock that was left open might keep another member from ever arriving.
    passive_.release_all();
    if (!members_.has_ended_members()) targets_.complete_all(false);
    fences_.barrier();
    is_closed_ = true;
  } catch (...) {
    leave();
    throw;
  }
}

void window::leave() {
  offer_server_.reset();
  if (server_) server_->stop();
  server_.reset();
  for (int rank = 0; rank < members_.size(); ++rank) {
    if (const auto& link = targets_[rank].link) {
      link->give_up();
      link->finish(false);
    }
    targets_[rank].link.reset();
    if (!members_.is_local(rank)) send_leave(rank);
  }
  local_memory::stop_incoming_copies(members_);
}

void window::send_leave(int rank) const {
  static constexpr command leave{opcode::leave};
  if (rank == members_.self() || members_.is_gone(rank)) return;
  send_and_forget(members_.comm(), rank, batch_tag, raw_bytes(&leave, sizeof leave));
}

region_log& window::attached() {
  if (ranges_.attached() == nullptr)
    fail(error_class::rma_flavor, "the window was not made by MPI_Win_create_dynamic");
  return *ranges_.attached();
}

[[gnu::noinline]] void window::perform_slowly(const access& whole) {
  const int rank = whole.target.rank;
  const auto [start, span] = ranges_.locate(whole);
  if (members_.is_local(rank)) {
    const local_memory memory(members_, rank);
    if (members_[rank].is_mapped) return memory.perform(whole, start);
    if (!members_.may_be_in_heap(rank, span) || !memory.try_perform_in_heap(whole, start, span))
      targets_.offers_to(rank).perform(whole, start);
    return;
  }
  passive_.lock_on_demand(rank);
  targets_.link_to(rank).perform(whole, start, kind_ == flavour::dynamic);
}

std::unique_ptr<request> window::begin(const access& whole) {
  auto pending = std::make_unique<access_request>();
  try {
    perform(whole);
  } catch (const error& problem) {
    if (!is_fault(problem.kind())) throw;
    pending->conclude(problem.kind());
    return pending;
  }
  const int rank = whole.target.rank;
  if (whole.size > 0 && rank != proc_null && !members_.is_local(rank) &&
      targets_[rank].link->holds_buffers_of(whole)) {
    targets_[rank].link->conclude_when_released(*pending);
    return pending;
  }
  const bool awaits_offer = whole.how.fetches && rank != proc_null && targets_[rank].offers;
  pending->conclude(awaits_offer ? targets_.complete(rank, true) : error_class::success);
  targets_.make_progress();
  return pending;
}

}  // namespace troupe::rma
