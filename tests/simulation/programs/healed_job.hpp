// A job that calls troupe_heal, with the shipped healers of its ranks and of its job supervisor. Each attempt
// checks the checkpoint that it is given back.
#pragma once

#include "healing/healer.hpp"
#include "tests/simulation/cluster/rank.hpp"
#include "tests/simulation/programs/entry_images.hpp"
#include "tests/simulation/trial/fault_injector.hpp"

namespace troupe::simulation {

class healed_job {
public:
  healed_job(cluster& all, invariant_checker& checker, fault_injector& faults, std::uint64_t seed);

  entry_images& images() { return images_; }

  /// The program of each rank, as mpi_api/fault_tolerance/healing.cpp runs it.
  void run(rank& self, rank_actor& mpi);
  /// Once nothing is left to happen.
  void close();
  /// The attempts that were given a checkpoint.
  [[nodiscard]] std::size_t recoveries() const { return recoveries_; }

private:
  protocol::body_may_run enter(rank& self, rank_actor& mpi);
  void note_resumed(const communicator& comm);
  /// False if it has given up, or another rank has.
  bool run_body(rank& self, healing::healer& core);
  /// Whether more hosts have been lost at once than the checkpoint had copies.
  [[nodiscard]] bool may_have_lost_work() const;

  cluster& all_;
  invariant_checker& checker_;
  fault_injector& faults_;
  const std::uint64_t seed_;
  protocol::heals rules_;
  entry_images images_{all_, checker_};

  /// The step of the latest checkpoint that some rank has been told is whole.
  std::uint64_t committed_ = 0;
  /// By attempt, the ranks that have all the parts that they are to hold.
  std::map<context_id, int> resumed_;
  /// Those of the latest attempt in which all ranks have come that far.
  std::set<host_index> holding_hosts_;
  /// At that time.
  std::set<host_index> lost_before_;
  std::size_t recoveries_ = 0;
  bool has_begun_ = false, has_come_to_its_end_ = false, has_given_up_ = false, has_revoked_ = false;
};

}  // namespace troupe::simulation
