// The faults of a run. They come after numbers of steps and not at times, so they hit where much is going on.
#pragma once

#include "tests/simulation/cluster/simulated_transport.hpp"
#include "tests/simulation/trial/invariant_checker.hpp"

namespace troupe::simulation {

class fault_injector {
public:
  fault_injector(cluster& all, exchange& routes, invariant_checker& checker);

  void postpone(std::uint64_t steps) { next_step_ += steps; }
  /// From now on there are no faults but those of `aim`.
  void only_aim() { left_ = 0, aimed_left_ = random_.between(2, 5); }
  void disable() { left_ = aimed_left_ = 0; }
  /// One of a world's ranks begins a checkpoint or a recovery. A rank may die in the first, a host in either.
  void aim(int ranks, bool is_recovery);
  /// Call it before each step.
  void consider();
  /// From then on nothing is cut or paused, except what is for ever.
  [[nodiscard]] instant calm_from() const { return calm_from_; }
  [[nodiscard]] int count() const { return count_; }

private:
  using fault = void (fault_injector::*)();

  void kill_rank();
  void pause_rank();
  void break_connection();
  void kill_node_supervisor();
  void pause_node_supervisor();
  void cut_power();
  void isolate_host();
  void cut_between_hosts();
  void reset_link();
  void reset_relay_link();
  void pause_job_supervisor();
  void kill_job_supervisor();

  process* any_rank();
  /// One that is not mpiexec's, if there is any.
  host* any_remote_host();
  /// Either too short to matter, or about the failure timeout.
  duration any_span();
  [[nodiscard]] bool is_harmless(duration span) const;
  /// Excuses the loss of the host, and of those that may go for it.
  void allow_loss_of(host_index index);
  void announce(const std::string& what, duration span = {});

  cluster& all_;
  exchange& routes_;
  invariant_checker& checker_;
  random_source& random_ = all_.time.random;
  const duration timeout_ = all_.plan.settings.failure_timeout();
  std::vector<fault> fault_kinds_;
  int left_, count_ = 0;
  std::uint64_t next_step_;
  int aimed_left_ = 0;
  /// With its step.
  std::optional<std::pair<fault, std::uint64_t>> aimed_;
  instant calm_from_ = all_.time.now();
};

}  // namespace troupe::simulation
