// Sees all that happens in a run, and objects to whatever breaks a fault rule (docs/faults.md).
#pragma once

#include <map>
#include <set>
#include <string_view>

#include "tests/simulation/cluster/cluster.hpp"

namespace troupe::simulation {

class invariant_checker {
public:
  explicit invariant_checker(cluster& all);

  void object(const std::string& where, std::string_view promise);
  /// The first one, or nothing.
  [[nodiscard]] const std::string& violation() const { return violation_; }

  void on_event(const supervisor::event& news);
  void on_mail(const process& receiver, const protocol::to_rank& mail);
  void on_ranks_continued(const host& node);
  /// All who come to the end of that `occasion` must have the same outcome, even those that die later.
  void compare(const process& witness, context_id occasion, const std::string& outcome);
  /// Once the job has had its time.
  void require_end();
  /// Once nothing is left to happen.
  void close();
  /// Likewise: the members of both jobs have had the same outcomes.
  void compare_with(const invariant_checker& other_job);

  /// A fault has been done to the host for which it may be lost.
  void allow_loss(host_index host) { may_be_lost_.insert(host); }
  void allow_any_loss() { allows_any_loss_ = true; }
  /// Its supervisor has been stopped for so long that its ranks may outlast its lease.
  void allow_lateness(host_index host) { may_be_late_.insert(host); }
  void excuse_death(process_id id) { may_die_.insert(id); }
  /// From now on, members may leave without their votes.
  void allow_absences() { allows_absences_ = true; }
  void note_dpm_operation(context_id id) { dpm_operations_.insert(id); }

  [[nodiscard]] bool is_lost(host_index host) const { return lost_.contains(host); }
  /// Also if it was drained, or left out.
  [[nodiscard]] bool has_left(host_index host) const { return left_.contains(host); }
  /// Whether it has ended, or its host has been declared lost.
  [[nodiscard]] bool is_dead(process_id id) const;
  [[nodiscard]] bool has_finalized(process_id id) const { return finalizing_.contains(id); }
  [[nodiscard]] std::size_t hosts_drained() const { return hosts_drained_; }
  /// Lost hosts, and failures on the others.
  [[nodiscard]] int faults_injected() const { return faults_injected_; }
  [[nodiscard]] std::size_t hosts_lost() const { return lost_.size(); }

  /// Whether this job may take a process of another for dead.
  std::function<bool(process_id)> is_foreign_process_dead;
  /// One for which a connection has failed finalizes without its vote, though the other side counts on it.
  std::function<bool(process_id)> has_foreign_process_finalized;

private:
  void on_loss(const supervisor::events::host_lost& news);
  void on_failure(process_id id);
  void compare(const std::string& witness, context_id occasion, const std::string& outcome);

  cluster& all_;
  std::string violation_;
  std::set<host_index> lost_, left_, silent_, may_be_lost_, may_be_late_;
  std::set<process_id> may_die_, finalizing_;
  std::set<context_id> dpm_operations_;
  std::set<std::pair<process_id, process_id>> told_of_death_;
  std::map<context_id, std::pair<std::string, std::string>> outcomes_;
  int faults_injected_ = 0;
  bool allows_absences_ = false, allows_any_loss_ = false;
  std::size_t hosts_drained_ = 0;
};

}  // namespace troupe::simulation
