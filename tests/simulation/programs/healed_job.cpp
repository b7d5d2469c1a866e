#include "tests/simulation/programs/healed_job.hpp"

#include "os/text.hpp"
#include "tests/simulation/programs/exercises.hpp"

namespace troupe::simulation {
namespace {

protocol::heals rules_for(std::uint64_t seed) {
  random_source plan(~seed);
  return {.copies = plan.one_in(3) ? 2 : 1,
          .crash_limit = 5,
          .has_spares = plan.one_in(2),
          .may_shrink = plan.one_in(3),
          .obstacle = plan.one_in(4) ? "has an obstacle" : ""};
}

/// What a rank keeps. All of it follows from the step.
struct kept_state {
  kept_state(const communicator& comm, std::uint64_t seed)
      : rank_number(comm.rank()), own(1 + random_source(seed + rank_number).up_to(100)) {
    // Some ranks' blocks may be empty.
    const std::size_t length = 1 + random_source(seed).up_to(400);
    first = rank_number * length / comm.size();
    block.resize((rank_number + 1) * length / comm.size() - first);
    move_to(0);
  }

  void move_to(std::uint64_t next) {
    step = next;
    for (std::size_t index = 0; auto& each : own) each = scramble(scramble(step + rank_number) + index++);
    for (std::size_t index = first; auto& each : block) each = scramble(scramble(~step) + index++);
  }

  bool operator==(const kept_state&) const = default;

  std::size_t rank_number, first = 0;
  std::uint64_t step = 0;
  std::vector<std::uint64_t> own, block;
};

void keep_and_check(rank& self, healing::healer& core, kept_state& state, bool keeps_own) {
  using enum healing::region::sharing;
  self.begin("keep", core.comm().get());
  kept_state expected = state;
  core.keep({"step", shared, 0, std::as_writable_bytes(std::span(&state.step, 1))});
  expected.move_to(state.step);
  core.keep(
      {"block", block, state.first * sizeof(std::uint64_t), std::as_writable_bytes(std::span(state.block))});
  if (keeps_own) {
    core.keep({"own", own, 0, std::as_writable_bytes(std::span(state.own))});
  } else {
    state.own = expected.own;
  }
  self.shared.checker.compare(self, core.comm()->context(),
                              fmt::format("the checkpoint of step {}", state.step));
  self.require(state == expected, "a checkpoint comes back as it was taken");
}

}  // namespace

healed_job::healed_job(cluster& all, invariant_checker& checker, fault_injector& faults, std::uint64_t seed)
    : all_(all), checker_(checker), faults_(faults), seed_(seed), rules_(rules_for(seed)) {}

void healed_job::run(rank& self, rank_actor& mpi) {
  healing::healer core(mpi,
                       {.is_supervised = true, .copies = rules_.copies, .may_shrink = rules_.may_shrink});
  const protocol::body_may_run order = enter(self, mpi);
  has_begun_ = true;
  try {
    self.begin("recovery");
    faults_.aim(core.comm()->size(), true);
    core.resume(order);
    note_resumed(*core.comm());
    const bool is_done = run_body(self, core);
    has_come_to_its_end_ |= is_done;
    self.begin("the end of the body", core.comm().get());
    is_done ? core.finish() : core.abandon();
  } catch (const error& problem) {
    self.note(problem.what());
    self.require(has_given_up_ || has_come_to_its_end_ || may_have_lost_work(),
                 fmt::format("failures within the copies are healed, but {}", problem.what()));
    self.require(
        problem.kind() != error_class::proc_failed || checker_.faults_injected() > 0 || faults_.count() > 0,
        fmt::format("no error tells of a failure where there was none, but {}", problem.what()));
    core.abandon();
  }
}

protocol::body_may_run healed_job::enter(rank& self, rank_actor& mpi) {
  self.begin("entry");
  mail_listener<protocol::body_may_run> answer(mpi);
  images_.is_restored(self.id) ? images_.on_restored(self) : mpi.tell(rules_);
  return answer.wait();
}

void healed_job::note_resumed(const communicator& comm) {
  if (may_have_lost_work()) committed_ = 0;
  if (++resumed_[comm.context()] < comm.size()) return;
  recoveries_ += committed_ > 0 ? 1 : 0;
  holding_hosts_.clear();
  for (const process_id id : comm.everyone()->members()) holding_hosts_.insert(host_of(id));
  lost_before_.clear();
  for (const host& node : all_.hosts) {
    if (checker_.is_lost(node.place) && !holding_hosts_.contains(node.place)) lost_before_.insert(node.place);
  }
}

bool healed_job::run_body(rank& self, healing::healer& core) {
  communicator& comm = *core.comm();
  kept_state state(comm, seed_);
  keep_and_check(self, core, state, !rules_.may_shrink);
  self.require(state.step >= committed_, "no checkpoint that was whole is forgotten");

  random_source& luck = all_.time.random;
  for (const std::uint64_t steps = random_source(seed_).between(2, 8); state.step < steps;) {
    random_source plan(seed_ + scramble(state.step));
    if (!(plan.one_in(3) ? try_messages : try_collective)(self, comm, plan)) {
      self.require(has_given_up_ || has_come_to_its_end_, "a body never sees a failure");
      return false;
    }
    if (luck.one_in(400)) {
      has_given_up_ = true;
      checker_.allow_absences();
      return false;
    }
    if (luck.one_in(200) && !has_given_up_ && !std::exchange(has_revoked_, true)) core.go_back();
    state.move_to(state.step + 1);
    if (plan.one_in(4)) continue;
    self.begin("checkpoint", &comm);
    faults_.aim(comm.size(), false);
    core.checkpoint();
    committed_ = std::max(committed_, state.step);
  }
  return true;
}

bool healed_job::may_have_lost_work() const {
  const auto lost = std::ranges::count_if(all_.hosts, [&](const host& node) {
    return checker_.is_lost(node.place) && !lost_before_.contains(node.place);
  });
  return lost > 0 && (lost > rules_.copies || all_.has_changed_hosts || lost >= std::ssize(holding_hosts_));
}

void healed_job::close() {
  const bool is_owed_its_end =
      has_begun_ && all_.has_finished() && all_.root().core().job().may_outlive_a_death();
  if (!is_owed_its_end || has_come_to_its_end_ || has_given_up_) return;
  if (!may_have_lost_work())
    checker_.object("job", "failures within the copies are healed, but " + os::join(all_.root().lines, "; "));
  if (all_.root().core().job().exit_status() == 0)
    checker_.object("job", "a job that has lost its work does not look like a success");
}

}  // namespace troupe::simulation
