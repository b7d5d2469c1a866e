// A process that is a real rank: the shipped `rank_actor`, running a program on a fibre.
#pragma once

#include "rma/window_memory.hpp"
#include "tests/simulation/cluster/cluster.hpp"
#include "tests/simulation/cluster/fibre.hpp"
#include "tests/simulation/cluster/simulated_transport.hpp"
#include "tests/simulation/trial/invariant_checker.hpp"

namespace troupe::simulation {

class rank;

/// What the ranks of one job have in common.
struct stage {
  exchange& routes;
  invariant_checker& checker;
  std::function<void(rank&, rank_actor&)> program;
  /// A rank loses its processor at one in so many steps.
  int steps_between_preemptions;
  /// The files that the ranks open, by their communicators.
  std::map<context_id, os::descriptor> files;
};

class rank final : public process {
public:
  rank(host& parent, process_id id, protocol::program started_as, stage& shared);

  /// Lets other things happen for a while.
  void compute(duration span);
  /// Reports a broken invariant unless `holds`, or unless this process has been declared dead.
  void require(bool holds, std::string_view invariant) const;

  /// For the trace, and for the report of a hang.
  void begin(const char* activity, const communicator* comm = nullptr);

  // The kernel's part:

  void sleep_on(const void* futex, std::optional<duration> limit);
  void wake();
  /// It may lose its processor here, and so be killed here.
  void step();
  void yield();

  const protocol::program started_as;
  stage& shared;

private:
  void on_welcome(protocol::welcome welcome) override;
  void on_mail(protocol::to_rank mail) override;
  void on_attached() override;
  void on_local_rank_finalizing() override;
  final_state last_state() override;
  [[nodiscard]] std::string occupation() const override;

  void run_program(protocol::welcome welcome);
  void read_mail(rank_actor& self);
  void resume_after(duration delay);

  shm::process_page& page_;
  std::deque<protocol::to_rank> mailbox_;
  std::optional<fibre> fibre_;
  /// Tells a wake-up from one that was meant for an earlier sleep.
  std::uint64_t suspensions_ = 0;
  /// Since it last lost its processor.
  int yields_ = 0;
  /// What the shipped code keeps for each process, while other ranks run.
  rma::window_memory cached_window_;
  const char* activity_ = "starting";
  context_id place_{};
};

/// While it exists, futex calls go to the simulated ranks.
class kernel_scope {
public:
  kernel_scope();
  kernel_scope(const kernel_scope&) = delete;
  ~kernel_scope();

  /// The ranks that sleep, by the futex on which they do.
  std::map<const void*, rank*> sleepers;
};

}  // namespace troupe::simulation
