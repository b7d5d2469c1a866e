// The rules that a detached job has beyond the fault rules (docs/detached.md).
#pragma once

#include "tests/simulation/trial/invariant_checker.hpp"

namespace troupe::simulation {

class failover_checker {
public:
  failover_checker(cluster& all, invariant_checker& checker);

  /// A fault has ended its supervisor.
  void note_end(host_index host) { ended_.insert(host); }
  /// One of the two is to lose no host.
  void note_tie(std::array<std::set<host_index>, 2> sides) { tie_ = std::move(sides); }
  void forget_tie() { tie_ = {}; }
  /// Once nothing is left to happen.
  void close();

private:
  void on_appended(failover::job_file file, std::string_view text);
  [[nodiscard]] bool could_write_status(const host& node) const;

  cluster& all_;
  invariant_checker& checker_;
  std::set<host_index> ended_;
  std::array<std::set<host_index>, 2> tie_;
  std::map<host_index, std::uint32_t> lines_;
};

}  // namespace troupe::simulation
