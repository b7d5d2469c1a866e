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

  healing_state state_;
  checkpoint_coordinator checkpoints_{state_};
  rollback_coordinator rollbacks_{state_,
                                  {.on_planning =
                                       [this] {
                                         if (body_) body_->on_planning();
                                       },
                                   .on_running = [this] { on_running(); }}};
  std::optional<body_healer> body_;
  std::optional<off_state> off_;
  /// Names a rank that has reached beyond the job.
  std::optional<std::string> outside_contact_;
};

}  // namespace troupe::supervisor
