#include "actors/collective/constructors/construction.hpp"
#include "actors/collective/constructors/dpm_operation.hpp"
#include "tests/simulation/programs/exercises.hpp"
#include "tests/simulation/programs/programs.hpp"

namespace troupe::simulation {
namespace {

/// An agreement's flag has a bit for each.
constexpr int most_members = 24;

class shrinker {
public:
  shrinker(rank& self, rank_actor& mpi, program_plan& plan) : self_(self), mpi_(mpi), program_(plan) {}

  void run() {
    mpi_.tolerance().declare_tolerant();
    mpi_.tolerance().note_ulfm_call();
    const bool is_child = !mpi_.welcome().parents.empty();
    comm_ = is_child ? join(*parent_intercomm())
                     : make_ref<communicator>(mpi_, mpi_.welcome().world_context, mpi_.world());
    if (!is_child && program_.jobs > 1) connect_jobs();
    const int rounds = random_source(seed_).between(1, 4);
    for (int round = is_child ? std::stoi(self_.started_as.arguments[1]) : 0; round < rounds; ++round) {
      run_round(seed_ + scramble(round));
      if (random_source plan(~seed_ + round); plan.one_in(3)) grow(plan.between(1, 3), round + 1);
    }
    mpi_.tolerance().report_failures();
  }

private:
  void run_round(std::uint64_t seed) {
    random_source plan(seed);
    const bool splits = plan.one_in(2), revokes = plan.one_in(2);
    bool went_well = work(*comm_, random_source(plan.next()), revokes);
    const std::uint64_t colouring = plan.next();
    const ref<communicator> part = splits && went_well ? try_split(colouring) : nullptr;
    if (splits) went_well = static_cast<bool>(part);
    if (!went_well && revokes) comm_->revoke();
    if (checked_agreement(self_, *comm_, went_well) && splits) {
      checked_agreement(self_, *part, work(*part, random_source(plan.next()), false));
      checked_shrink(self_, *part);
    }
    comm_ = checked_shrink(self_, *comm_);
  }

  /// Unless the caller `revokes` after a failure, it keeps to collectives (fault rule 9).
  bool work(communicator& comm, random_source plan, bool revokes) {
    for (int left = plan.between(0, 4); left > 0; --left) {
      if (self_.time.random.one_in(1000)) self_.compute(2 * mpi_.failure_timeout());
      if (revokes && plan.one_in(10)) return await_revocation(comm, plan.below(comm.size()));
      if (program_.uses_windows_and_files && !plan.one_in(3)) {
        if (!(plan.one_in(3) ? try_file : try_window)(self_, comm, plan)) return false;
        continue;
      }
      if (!(revokes && plan.one_in(3) ? try_messages : try_collective)(self_, comm, plan)) return false;
    }
    return true;
  }

  /// Only the supervisors can end this wait: nobody sends what it is for (fault rule 11).
  bool await_revocation(communicator& comm, int revoker) {
    if (comm.rank() == revoker) return false;
    self_.begin("a receive that awaits a revocation", &comm);
    receive_operation nothing(comm, address::of_rank(comm, revoker, 0), no_data());
    self_.require(!is_success(self_, comm, mpi_.run(nothing)), "no message comes from nowhere");
    return false;
  }

  /// By host, so that the parts agree in shared memory, or else at random.
  ref<communicator> try_split(std::uint64_t colouring) try {
    self_.begin("split", comm_.get());
    const std::uint64_t mixed = scramble(colouring + static_cast<std::uint64_t>(self_.id));
    return split(*comm_, colouring % 2 == 0 ? self_.place : mixed % 2, static_cast<int>(mixed >> 60));
  } catch (const error& problem) {
    is_success(self_, *comm_, problem.kind());
    return nullptr;
  }

  void grow(int count, int next_round) {
    if (comm_->size() + count > most_members) return;
    self_.begin("spawn", comm_.get());
    std::optional<protocol::dpm_action> action;
    if (comm_->rank() == 0)
      action = protocol::spawn_action{{{{"program", std::to_string(next_round)}, count}}};
    add_members(std::move(action));
  }

  void connect_jobs() {
    if (job_of(mpi_.id()) == 1 && comm_->rank() == 0)
      program_.port = inquire(mpi_, protocol::topic::open_port, "", "");
    if (job_of(mpi_.id()) != 1 && !use_port<protocol::connect_action>("connect")) return;
    while (supervisor::jobs_of(comm_->everyone()->members()).size() < program_.jobs &&
           use_port<protocol::accept_action>("accept"))
      continue;
  }

  /// Only a time limit ends the wait for a job that has died before it came.
  template <class Action>
  bool use_port(const char* call) {
    self_.begin(call, comm_.get());
    if (comm_->rank() != 0) return add_members({});
    const instant deadline = self_.time.now() + mpi_.failure_timeout();
    while (program_.port.empty() && self_.time.now() < deadline) self_.compute(5ms);
    return add_members(Action{program_.port}, mpi_.failure_timeout());
  }

  /// Spawns, accepts or connects, and goes on with the union of both groups.
  bool add_members(std::optional<protocol::dpm_action> action,
                   std::optional<std::chrono::milliseconds> time_limit = {}) {
    const context_id key = next_child_context(*comm_, process_id{});
    self_.shared.checker.note_dpm_operation(key);
    mpi_.progress().read_mail();
    dpm_operation operation(*comm_, 0, std::move(action));
    operation.set_time_limit(time_limit);
    mpi_.run(operation);
    const ref<communicator> made = operation.intercommunicator();
    self_.shared.checker.compare(self_, key, made ? describe(made->everyone()->members()) : "no new members");
    if (made) comm_ = join(*made);
    return static_cast<bool>(made);
  }

  [[nodiscard]] ref<communicator> parent_intercomm() const {
    const auto parents = make_ref<group>(mpi_.welcome().parents);
    return make_ref<communicator>(mpi_, protocol::family_context(mpi_.welcome().world_context),
                                  union_of(*parents, *mpi_.world()), parents->size());
  }

  ref<communicator> join(communicator& both) {
    checked_agreement(self_, both, true);
    checked_shrink(self_, both);
    return make_ref<communicator>(mpi_, derive_context(both.context(), 0), both.everyone());
  }

  rank& self_;
  rank_actor& mpi_;
  program_plan& program_;
  const std::uint64_t seed_ = program_.seed;
  ref<communicator> comm_;
};

}  // namespace

void shrink_and_replace(rank& self, rank_actor& mpi, program_plan& plan) { shrinker(self, mpi, plan).run(); }

}  // namespace troupe::simulation
