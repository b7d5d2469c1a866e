#include "actors/rank/faults/fault_tolerance.hpp"

#include <algorithm>

#include "actors/rank/rank_actor.hpp"
#include "os/process/linkage.hpp"

namespace troupe {
namespace {

/// A process's first exception costs a hundred times the next, in page faults and symbol look-ups. So one is
/// thrown now, rather than during a recovery.
void warm_up_exceptions() try {
  os::map_own_code();
  try {
    fail(error_class::proc_failed, "a rehearsal for rank {}, as long as a real cause", 0);
  } catch (...) {
    throw;
  }
} catch (const error&) {
  return;
}

}  // namespace

void fault_tolerance::declare_tolerant() {
  has_error_handler_ = true;
  if (is_left_to_supervisors_ || std::exchange(is_tolerant_, true)) return;
  rank_.page().liveness.hold();
  warm_up_exceptions();
  rank_.tell(protocol::tolerant{});
}

void fault_tolerance::note_ulfm_call() {
  uses_ulfm_ = true;
  take_back_failures();
}

bool fault_tolerance::leave_failures_to_supervisors() {
  is_left_to_supervisors_ = true;
  // Such a program may make its first call of ULFM's only after a failure.
  if (os::program_imports({"_comm_revoke", "_comm_shrink", "_comm_agree", "_comm_iagree", "_comm_ack_failed",
                           "_comm_failure_ack", "troupe_heal", "libtroupe_actors"}))
    take_back_failures();
  return is_left_to_supervisors_;
}

void fault_tolerance::take_back_failures() {
  if (!std::exchange(is_left_to_supervisors_, false)) return;
  rank_.tell(protocol::handles_failures{});
  if (has_error_handler_) declare_tolerant();
}

void fault_tolerance::report_failures() {
  if (process_set failed = rank_.faults().failed().take_unreported(); !failed.empty())
    rank_.tell(protocol::reported{std::move(failed)});
}

void fault_tolerance::note_new_communicator(const communicator& comm) {
  if (!rank_.faults().knows_of_failures() || comm.position() != 0 || comm.is_inter() ||
      comm.everyone() == last_noted_)
    return;
  last_noted_ = comm.everyone();
  const auto& members = comm.everyone()->members();
  if (std::ranges::any_of(members, [&](process_id id) { return !rank_.world()->contains(id); }))
    rank_.tell(protocol::journal_note{protocol::regrouped{members}});
}

bool fault_tolerance::may_be_giving_up() const {
  return rank_.welcome().may_give_up && rank_.faults().failed().is_any_reported() && !uses_ulfm_;
}

}  // namespace troupe
