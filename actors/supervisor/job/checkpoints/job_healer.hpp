// Takes what happens in the job to the coordinators of checkpoints and rollbacks, and decides which deaths
// mpiexec --heal answers by a rollback. In a program that calls troupe_heal, `body_healer` decides instead.
#pragma once

#include "actors/supervisor/job/checkpoints/body_healer.hpp"

namespace troupe::supervisor {

class job_healer {
public:
  explicit job_healer(healing_state state);

  /// Whether ranks that ran on several hosts may have to share one.
  [[nodiscard]] bool needs_network() const;
  void launch_first(const spawner::world_request& world, const spawner::placement& where) {
    rollbacks_.launch_first(world, where);
  }
  /// If it says yes, the caller kills all ranks.
  bool take_over_death(const protocol::ended& news);
  void take_checkpoint(std::optional<std::int32_t> stops, checkpoint_coordinator::requester answer);

  /// Whether that host has images that no rollback could do without.
  [[nodiscard]] bool has_images_on(protocol::host_index host) const;
  [[nodiscard]] bool is_rolling_back() const { return rollbacks_.is_under_way(); }
  /// Moves the ranks and images off the hosts that are being drained, or calls back with why it cannot.
  void move_ranks(std::function<void(const std::string&)> on_refused);

  // For the next supervisor of a detached job.
  auto saved_fields() { return std::tie(state_, rollbacks_, body_, off_, outside_contact_, unlogged_); }
  [[nodiscard]] const checkpoint_record& latest() const { return state_.latest; }
  void take_over();

  void on_event(const event& news);
  void receive(protocol::host_index host, protocol::checkpoint_report report);
  void receive(process_id sender, protocol::handles_failures news);
  void receive(process_id sender, const protocol::body_report& report);
  void receive(process_id sender, const protocol::dynamic_request& request);

private:
  /// Why --heal takes no more checkpoints, and goes back to none.
  struct off_state {
    std::string cause;
    bool is_told_at_a_death;
  };

  void turn_off(off_state why);
  void on_running();
  void log(protocol::host_index host);

  healing_state state_;
  checkpoint_coordinator checkpoints_{state_};
  rollback_coordinator rollbacks_{state_,
                                  {.on_planning =
                                       [this] {
                                         if (state_.heals_body) body_.on_planning();
                                       },
                                   .on_running = [this] { on_running(); }}};
  body_healer body_{state_, checkpoints_, rollbacks_};
  std::optional<off_state> off_;
  /// Names a rank that has reached beyond the job.
  std::optional<std::string> outside_contact_;
  /// Each host waits for the answer.
  std::map<protocol::host_index, protocol::files_changing> unlogged_;
};

}  // namespace troupe::supervisor
