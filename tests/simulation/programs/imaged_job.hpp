// A job under mpiexec --heal. The job supervisor and its coordinators are the shipped ones; the hosts' part
// is a model. Each rank counts steps and appends one byte to a file for each, and its image is its count.
#pragma once

#include "tests/simulation/cluster/modelled_images.hpp"
#include "tests/simulation/failover/failover_injector.hpp"
#include "tests/simulation/trial/trial.hpp"

namespace troupe::simulation {

class imaged_job {
public:
  static constexpr std::uint64_t steps = 60;

  /// The seed chooses the hosts, the settings and the faults.
  explicit imaged_job(std::uint64_t seed, job_kind kind = job_kind::ordinary, const line_writer& trace = {});

  /// Gives what went wrong, or nothing. A job may fail only if it has lost more hosts than it has copies.
  std::string run();
  void add_to(tally& total) const;

  /// How many faults have struck in each phase.
  int faults_in_checkpoints = 0, faults_in_rollbacks = 0;

private:
  class rank;
  class storage;
  struct host_state {
    protocol::attempt_number epoch = 0, attempt = 0;
    std::vector<rank*> ranks;
    /// The changes that wait for the log. Only the first has been sent.
    std::deque<std::pair<protocol::files_changing, action>> unlogged;
  };

  void on_launch(host& node, const protocol::launch& order);
  void on(host& node, protocol::hold_ranks order);
  void on(host& node, const protocol::drain_ranks& order);
  void on(host& node, protocol::capture_ranks order);
  void on(host& /*node*/, protocol::one_of<protocol::hold_images_locally, protocol::drop_spares,
                                           protocol::copy_parts> auto /*order*/) {}
  void on(host& node, protocol::resume_ranks order);
  void on(host& node, const protocol::copy_images& order) { images_.on(node, order); }
  void on(host& node, protocol::keep_images order);
  void on(host& node, protocol::clear_host order);
  void on(host& node, const protocol::undo_changes& order);
  void on(host& node, protocol::changes_logged news);
  void strike();
  void run_with_faults();
  void run_detached();
  std::string judge();
  duration some_time() { return images_.some_time(); }

  timeline time_;
  cluster all_;
  modelled_images images_{all_, [this](const std::string& problem) { problem_ = problem; }};
  invariant_checker checker_{all_};
  std::optional<failover_injector> failover_faults_;
  std::map<host_index, host_state> hosts_;
  std::map<std::string, std::uint64_t> file_sizes_;
  std::multimap<protocol::attempt_number, supervisor::undo_step> log_;
  protocol::attempt_number first_epoch_ = 0;
  std::size_t hosts_lost_ = 0, steps_done_ = 0;
  bool is_in_checkpoint_ = false, is_in_rollback_ = false;
  std::string problem_;
};

}  // namespace troupe::simulation
