// A member's part in MPIX_Comm_agree or MPIX_Comm_shrink (fault rules 12 to 14). Neither a death nor a
// revocation ends it.
//
// Troupe has four ways to give all survivors the same result. No rank leads any of them, so no death needs an
// election. This class uses the first if it can, and otherwise sends its vote to its node supervisor.
//
// 1. Votes in shared memory, for up to 64 members on one host.
//      host_agreement.hpp, actors/rank/faults/shm_votes.hpp
//    Each member writes its vote on its own page, and counts everyone's. The notice of a death carries the
//    dead member's votes. This is the fast path: unless a member ends, it sends no message and waits for no
//    supervisor. It does not scale, since every member reads every page.
//
// 2. The reducer in the supervisors, for any other communicator within one job.
//      actors/supervisor/agreement/agreement_reducer.hpp
//    Each node supervisor combines its ranks' votes. The job supervisor combines those of the hosts, and
//    decides once every member has voted or ended. It alone declares deaths, so it knows whom to wait for,
//    and a rank that computes after voting holds nobody up.
//
// 3. Agreement between connected jobs, for members of several jobs.
//      actors/supervisor/job/peer_jobs/joint_agreements.hpp
//    Each job keeps its own supervisor, and may be lost as a whole, so none can decide for the others. Each
//    reduces its own members' votes as in 2. The supervisors then flood these results to each other, and all
//    compute the same decision.
//
// 4. The spawn coordinator, for the outcome of a spawn, an accept or a connect.
//      actors/collective/constructors/dpm_operation.hpp, actors/spawner/spawn_coordinator.hpp
//    This outcome is no function of votes: it depends on whether the children start, or the other side comes,
//    which only a supervisor sees. So each member reports to the coordinator of the root's job, which sends
//    all of them the same outcome.
#pragma once

#include "actors/collective/agreement/host_agreement.hpp"

namespace troupe {

class agreement final : public request, private subscriber, private task {
public:
  /// Takes the communicator's next round. The request always succeeds; `flag` and `is_clean` give the result.
  agreement(communicator& comm, std::uint32_t flag);

  // Once it has completed:

  /// The AND of the flags, of the remote group on an intercommunicator.
  [[nodiscard]] std::uint32_t flag() const;
  /// Whether every member that did not contribute had been acknowledged as failed by all that did.
  [[nodiscard]] bool is_clean() const { return decision_.absent.empty() || decision_.acknowledged; }
  /// Makes the communicator of the survivors. Null if one side of an intercommunicator has none.
  [[nodiscard]] ref<communicator> survivors() const;

  [[nodiscard]] std::string explain() const override { return comm_->describe_failures(); }
  void describe_wait(wait_description& description) const override {
    description.add_agreement(*comm_, round_);
  }

private:
  void on_start() override;
  void on_mail(const protocol::to_rank& mail) override;
  bool run() override;
  void conclude(protocol::decision decided);

  ref<communicator> comm_;
  std::uint64_t round_;
  std::uint32_t flag_;
  std::optional<host_agreement> on_host_;
  protocol::decision decision_{};
};

}  // namespace troupe
