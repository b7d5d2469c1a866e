#include "actors/collective/collective.hpp"

#include <algorithm>

#include "actors/collective/constructors/context_ids.hpp"
#include "actors/collective/team.hpp"
#include "os/process/limits.hpp"
#include "os/processor.hpp"

namespace troupe {

template <class Transfer>
struct collective::child_of final : child {
  child_of(collective& parent, int& in_flight, int position, const buffer& data)
      : parent(parent), in_flight(in_flight), work(*parent.comm_, parent.address_of(position), data) {
    ++in_flight;
    work.notify(*this);
  }

  transfer& operation() override { return work; }
  void on_complete(request& done) override {
    --in_flight;
    parent.on_child_complete(done);
  }

  collective& parent;
  int& in_flight;
  Transfer work;
};

template <class Transfer>
Transfer& collective::add_child(int& in_flight, int position, const buffer& data) {
  auto* added = new child_of<Transfer>(*this, in_flight, position, data);
  children_.push_back(*added);
  return added->work;
}

void collective::start_send(int position, const buffer& data, bool is_last) {
  auto& sender = add_child<send_operation>(sends_, position, data);
  sender.start(is_last && awaits_one_transfer());
}

void collective::receive(int position, const buffer& data, copied_by copier, bool is_last) {
  auto& receiver = add_child<receive_operation>(receives_, position, data);
  if (copier == copied_by::receiver) receiver.copy_alone();
  receiver.start(is_last && awaits_one_transfer());
}

/// With nothing else to do, it spins for about a round trip.
bool collective::is_board_ready_soon() {
  constexpr int spin_polls = 64;
  if (is_failing()) return false;
  for (int polls = comm_->owner().progress().is_idle() ? spin_polls : 0; !awaited_board_->is_ready();
       --polls) {
    if (polls == 0) return false;
    os::relax();
  }
  return true;
}

void collective::delete_finished_children() {
  visit_each(children_, [](child& each) {
    if (!each.operation().is_pending()) delete &each;
  });
}

collective::cold_state& collective::cold() {
  if (!cold_) cold_ = std::make_unique<cold_state>(*this);
  return *cold_;
}

void collective::make_persistent() {
  tag_ += persistent_tags;
  const context_id context = child_context(comm_->context(), context_kind::persistent_collective, number_);
  cold().own_sequence_comm =
      make_ref<communicator>(comm_->owner(), context, comm_->everyone(), comm_->boundary());
  sequence_comm_ = cold().own_sequence_comm.get();
}

void collective::on_start() {
  if (sequence_comm_ != comm_) number_ = sequence_comm_->begin_collective();
  if (cold_ || comm_->is_revoked() || !comm_->failures().empty()) [[unlikely]]
    check_faults();
  if (is_failing()) return finish();
  try {
    body_ = (*algorithm_)(team(*this));
  } catch (...) {
    handle_exception();
  }
  if (body_.is_done() && children_.empty() && !is_failing() && !cold_) return succeed();
  resume_point_ = body_.beginning();
  advance();
  if (is_pending()) comm_->owner().faults().listen(*this);
}

bool collective::run() {
  if (awaited_ == awaited::board && !is_failing() && !awaited_board_->is_ready_or_enlist()) {
    comm_->owner().progress().schedule(*this);
    return false;
  }
  advance();
  return true;
}

void collective::advance() {
  awaited_ = awaited::nothing;
  if (!is_failing() && !body_.is_done()) {
    resume_point_.resume();
    try {
      body_.rethrow_problem();
    } catch (...) {
      handle_exception();
    }
  }
  if (is_failing()) {
    for (child& each : children_) each.operation().abort(fault_);
  } else if (!body_.is_done()) {
    return;
  }
  awaited_ = awaited::transfers;
  if (has(awaited_)) finish();
}

void collective::finish() {
  if (!children_.empty()) delete_finished_children();
  body_ = {};
  awaited_ = awaited::nothing;
  unschedule();
  if (cold_) {
    cold_->limit.unschedule();
    cold_->limit.is_set = false;
  }
  stop_listening();
  if (!is_failing()) return succeed();
  const bool is_fault = fault_ == error_class::proc_failed || fault_ == error_class::revoked;
  if (is_fault && cold_) cold_->cause.clear();
  complete(is_fault && is_revoked() ? error_class::revoked : fault_);
}

void collective::on_child_complete(const request& done) {
  if (const error_class kind = done.result().error; kind != error_class::success) [[unlikely]] {
    if (kind == error_class::proc_failed || kind == error_class::revoked) {
      give_up(kind);
    } else if (!is_failing()) {
      report(kind, done.explain());
    }
  }
  if (awaited_ != awaited::nothing && has(awaited_)) comm_->owner().progress().schedule(*this);
}

void collective::report(error_class kind, std::string cause) {
  if (result_.failed()) return;
  result_.error = kind;
  cold().cause = std::move(cause);
}

void collective::handle_exception() {
  // Printed here, since the revocation may make another rank end the job before this rank's error is shown.
  const auto note_shortage = [this](error_class kind, const char* cause) {
    std::fprintf(stderr, "troupe: a collective cannot go on, and revokes its communicator: %s\n", cause);
    fault_ = kind;
    cold().cause = cause;
  };
  try {
    throw;
  } catch (const error& problem) {
    fault_ = problem.kind();
    cold().cause = problem.what();
  } catch (const std::bad_alloc& problem) {
    note_shortage(error_class::no_mem, os::explain(problem));
  } catch (const std::system_error& problem) {
    note_shortage(problem.code() == std::errc::not_enough_memory ? error_class::no_mem : error_class::other,
                  problem.what());
  } catch (...) {
    fault_ = error_class::other;
    cold().cause = "a callback threw an exception";
  }
  // This member cannot do its part, and only a revocation stops the others from waiting for it.
  comm_->revoke();
}

void collective::on_down(process_id /*process*/) { check_faults(); }
void collective::on_revoked(context_id /*context*/) { check_faults(); }

bool collective::is_revoked() const {
  return comm_->is_revoked() ||
         (cold_ && std::ranges::any_of(cold_->parent_comms, &communicator::is_revoked));
}

void collective::check_faults() {
  if (is_revoked()) return give_up(error_class::revoked);
  if (sequence_comm_->failures().empty()) return;
  if (sequence_comm_->cannot_complete(number_)) return give_up(error_class::proc_failed);
  // The failed members had finished this collective, so it goes on. But what they sent may have been lost
  // with them, so it gets only the failure timeout to complete.
  rank_actor& rank = comm_->owner();
  deadline& limit = cold().limit;
  if (!std::exchange(limit.is_set, true)) rank.progress().schedule_after(rank.failure_timeout(), limit);
}

bool collective::deadline::run() {
  actor.give_up(error_class::proc_failed);
  return true;
}

void collective::give_up(error_class fault) {
  if (is_failing()) return;
  fault_ = fault;
  comm_->owner().progress().schedule(*this);
}

void collective::describe_wait(wait_description& description) const {
  std::vector<std::int32_t> partners =
      awaited_ == awaited::board ? awaited_board_->awaited() : std::vector<std::int32_t>();
  for (child& each : children_) {
    if (each.operation().is_pending()) partners.push_back(each.operation().partner());
  }
  description.add_collective(*sequence_comm_, number_, call_, std::move(partners));
}

std::string collective::explain() const {
  if (cold_ && !cold_->cause.empty()) return cold_->cause;
  return result_.error == error_class::proc_failed ? comm_->describe_failures() : request::explain();
}

}  // namespace troupe
