// Simulated runs. The seed alone chooses the job, its program, the network's delays and the faults.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace troupe::simulation {

class cluster;
class invariant_checker;
class timeline;

/// A detached job has faults of its own, which strike its supervisor too.
enum class job_kind : std::uint8_t { ordinary, detached };

/// What some runs came to.
struct tally {
  std::uint64_t runs = 0, steps = 0, faults = 0, failures = 0, hosts_lost = 0, processes = 0;
  /// Attempts of troupe_heal that began from a checkpoint.
  std::uint64_t recoveries = 0;
  std::uint64_t takeovers = 0, hosts_added = 0, hosts_drained = 0;
  /// Runs in which jobs were connected, and those in which two living ones lost each other.
  std::uint64_t connections = 0, splits = 0;
  /// Of the times of all steps.
  std::uint64_t fingerprint = 0;
  /// What went wrong in the last run, and with which seed. Empty if nothing did.
  std::string problem;

  /// A run of one job.
  void add(const cluster& all, const invariant_checker& checker);
  void add_run(const timeline& time);
  void add_job(const cluster& all, const invariant_checker& checker);
};

using line_writer = std::function<void(const std::string&)>;

/// Runs the seeds from `first` on, in child processes, until one goes wrong.
tally run_seeds(std::uint64_t first, std::uint64_t count, const line_writer& trace = {},
                job_kind kind = job_kind::ordinary);

}  // namespace troupe::simulation
