// The faults of a detached job's run, and the changes to its hosts. The first comes after a number of steps.
// Later ones often come during the takeover that it has caused.
#pragma once

#include "tests/simulation/failover/failover_checker.hpp"

namespace troupe::simulation {

/// Makes it a detached job, with up to 6 hosts.
job_plan detach(job_plan plan, random_source& random);

class failover_injector {
public:
  failover_injector(cluster& all, invariant_checker& checker);

  /// Call it before each step.
  void consider();
  void close() { rules_.close(); }
  /// From then on nothing is cut or stopped, except what is for ever.
  [[nodiscard]] instant calm_from() const { return calm_from_; }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] bool has_killed_ranks() const { return has_killed_ranks_; }

private:
  using fault = void (failover_injector::*)();

  void kill_root();
  void stop_root();
  void crash_host();
  void freeze_host();
  void kill_node_supervisor();
  void reset_link();
  void partition();
  void stall_directory();
  void kill_rank();
  void add_host();
  void drain_host();

  /// As often as not, the root's.
  host& any_host();
  duration any_span();
  /// The job supervisors and candidates that run there.
  std::vector<actor*> roots_on(std::uint32_t place);
  /// Silence alone does not say who is at fault. So after such a fault and another, any host may be lost.
  enum class effect : std::uint8_t { none, on_hosts, silence };
  void announce(const std::string& what, effect kind, duration span = {});

  cluster& all_;
  invariant_checker& checker_;
  failover_checker rules_{all_, checker_};
  random_source& random_ = all_.time.random;
  const duration timeout_ = all_.plan.settings.failure_timeout();
  std::vector<fault> fault_kinds_;
  int left_, count_ = 0, disturbances_ = 0;
  bool awaits_launch_, has_silence_ = false, has_killed_ranks_ = false;
  std::uint64_t next_step_;
  std::size_t writers_seen_ = 1;
  instant calm_from_ = all_.time.now();
};

}  // namespace troupe::simulation
