// A job under mpiexec --heal. The job supervisor and its coordinators are the shipped ones; the hosts' part
// is a model. Each rank counts steps and appends one byte to a file for each, and its image is its count.
#pragma once

#include "tests/simulation/cluster/healer_effects.hpp"
#include "tests/simulation/cluster/modelled_images.hpp"

namespace troupe::simulation {

class imaged_job final : private supervisor::checkpoint_storage {
public:
  static constexpr std::uint64_t steps = 60;

  /// The seed chooses the hosts, the settings and the faults.
  explicit imaged_job(std::uint64_t seed);

  /// Gives what went wrong, or nothing. A job may fail only if it has lost more hosts than it has copies.
  std::string run();

  /// How many faults have struck in each phase.
  int faults_in_checkpoints = 0, faults_in_rollbacks = 0;

private:
  class rank;
  struct host_state {
    protocol::attempt_number epoch = 0, attempt = 0;
    std::vector<rank*> ranks;
    /// Those whose change waits for the log.
    std::deque<action> unlogged;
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
  duration some_time() { return images_.some_time(); }

  void log(std::string host, protocol::files_changing changes, action then) override;
  void commit(supervisor::checkpoint_record whole, action then) override;
  void drop_abandoned(protocol::attempt_number /*latest_attempt*/) override {}
  void drop_all() override { log_.clear(); }
  void begin_undo() override { not_undone_ = log_; }
  void next_undo_step(std::function<void(std::optional<supervisor::undo_step>)> then) override;

  timeline time_;
  cluster all_;
  modelled_images images_{all_, [this](const std::string& problem) { problem_ = problem; }};
  healer_effects effects_{all_, [this] { is_in_rollback_ = false; }};
  supervisor::heal_request request_;
  supervisor::job_healer healer_;
  std::map<host_index, host_state> hosts_;
  std::map<std::string, std::uint64_t> file_sizes_;
  std::multimap<protocol::attempt_number, supervisor::undo_step> log_, not_undone_;
  protocol::attempt_number first_epoch_ = 0;
  std::size_t hosts_lost_ = 0;
  bool is_in_checkpoint_ = false, is_in_rollback_ = false;
  std::string problem_;
};

}  // namespace troupe::simulation
