// Takes a job back to its latest checkpoint, or to its start (see protocol/messages/checkpoint_messages.hpp).
// A job that resumes from a directory starts the same way.
#pragma once

#include "actors/supervisor/job/checkpoints/healing_state.hpp"

namespace troupe::supervisor {

class rollback_coordinator {
public:
  struct callbacks {
    /// All ranks are dead. This may still change the checkpoint, or call `shrink`.
    std::function<void()> on_planning;
    std::function<void()> on_running;
  };

  rollback_coordinator(healing_state& state, callbacks owner) : state_(state), owner_(std::move(owner)) {}

  /// Starts the first world, or resumes it.
  void launch_first(const spawner::world_request& world, const spawner::placement& where);
  /// The ranks are being killed.
  void begin(bool is_to_move = false);
  /// After the end of a world or the loss of a host.
  void review(bool has_lost_host);

  /// Restores the latest checkpoint ahead of need, in processes that wait.
  void start_spares();
  void drop_spares();
  /// Leaves out those ranks of lost hosts for which no slot is free. Gives the new size, if it differs.
  std::optional<std::size_t> shrink();

  auto saved_fields() {
    return std::tie(world_, first_placement_, where_, is_resuming_, is_moving_, step_, spares_);
  }
  [[nodiscard]] bool is_under_way() const { return step_ != step::none; }
  [[nodiscard]] bool is_moving() const { return is_under_way() && is_moving_; }
  [[nodiscard]] bool is_restoring() const { return step_ == step::restoring; }
  [[nodiscard]] bool is_at(protocol::attempt_number attempt) const {
    return step_ != step::none && step_ != step::killing && attempt == attempt_ &&
           !state_.job.state().stopping();
  }
  /// Any answer that means success.
  void on_answer(protocol::host_index host);
  void receive(protocol::host_index host, const protocol::images_stored& news);
  void receive(protocol::host_index host, const protocol::ranks_restored& news);
  void receive(protocol::host_index host, const protocol::step_failed& news);

private:
  enum class step : std::uint8_t { none, killing, clearing, undoing, copying, restoring };

  void clear_hosts();
  void undo_next();
  /// False if the job is stopped instead.
  bool place();
  void gather_images();
  void copy_images();
  void copy_parts(const spawner::placement& before);
  void launch();
  [[nodiscard]] std::vector<std::pair<spawner::world_request, spawner::placement>> saved_worlds() const;
  [[nodiscard]] protocol::launch_origin origin_for(const std::vector<process_id>& ids) const;
  void restore_worlds();
  void finish();
  void refuse(const std::string& cause);

  healing_state& state_;
  callbacks owner_;
  spawner::world_request world_;
  spawner::placement first_placement_;
  /// Of the rollback under way. The ranks of all worlds are numbered as one.
  spawner::placement where_;
  bool is_resuming_ = false, is_moving_ = false;
  /// The ids that the next rollback gives out, if processes wait under them.
  std::vector<process_id> spares_;

  step step_ = step::none;
  protocol::attempt_number attempt_ = 0;
  std::multiset<protocol::host_index> awaited_;
  /// The hosts that are being drained, and of which this rollback copies all.
  std::set<protocol::host_index> vacated_;
  os::instant began_ = std::chrono::steady_clock::now();
  double lost_seconds_ = 0;
};

}  // namespace troupe::supervisor
