// The job supervisor's part in troupe_heal (see protocol/messages/healing_messages.hpp). It has images taken
// of the ranks as they enter, and goes back to those after each failure. Where there can be no images, it
// starts the program again instead.
#pragma once

#include "actors/supervisor/job/checkpoints/checkpoint_coordinator.hpp"
#include "actors/supervisor/job/checkpoints/rollback_coordinator.hpp"

namespace troupe::supervisor {

class body_healer {
public:
  body_healer(healing_state& state, checkpoint_coordinator& checkpoints, rollback_coordinator& rollbacks)
      : state_(state), checkpoints_(checkpoints), rollbacks_(rollbacks) {}

  /// When the first rank enters.
  void start(protocol::heals rules);

  /// If it says yes, the caller kills all ranks.
  bool take_over_death(const protocol::ended& news);
  void on_event(const event& news);
  void receive(process_id sender, const protocol::body_report& report);
  /// No images are to be taken on this entry.
  void note_obstacle(const std::string& cause);

  /// Has the ranks go back right after their next checkpoint. Gives why they cannot, or nothing.
  std::string move_ranks();

  auto saved_fields() {
    return std::tie(rules_, count_, last_crash_, refusal_, obstacle_, has_reviewed_ends_, has_run_main_again_,
                    has_told_of_obstacle_, stage_, entered_, left_, due_stop_);
  }
  /// From an earlier supervisor, if no rollback is under way.
  void take_over();
  /// Tells whether it has stopped the job.
  bool stop_if_due();
  /// For one that this supervisor has not been told of.
  void on_rollback();

  // For the rollback coordinator.
  void on_planning();
  void on_running();

private:
  enum class stage : std::uint8_t { entering, running, over };
  struct stop_order {
    std::optional<std::int32_t> status;
    std::string reason;
  };

  void on(process_id sender, const protocol::heals& news);
  void on(process_id sender, protocol::checkpoint_taken news);
  void on(process_id sender, protocol::go_back order);
  void on(process_id sender, protocol::leaves_body news);
  void on_finalizing(process_id rank);

  void review_earlier_ends();
  void take_images();
  void do_without_images(const std::string& cause);
  void start_body();
  void start_spares_soon();
  [[nodiscard]] bool is_any_host_draining() const { return state_.lasting_hosts() != state_.live_hosts(); }
  /// False if the job must end.
  bool begin_rollback(const std::string& crash);
  void stop_healing();
  void stop_job(const std::string& reason);
  void stop_soon(stop_order order);
  [[nodiscard]] const std::vector<process_id>& members() const {
    return state_.job.state().worlds().at(0).members;
  }

  healing_state& state_;
  checkpoint_coordinator& checkpoints_;
  rollback_coordinator& rollbacks_;
  protocol::heals rules_{};
  protocol::failure_count count_;
  std::string last_crash_, refusal_, obstacle_;
  bool has_reviewed_ends_ = false, has_run_main_again_ = false, has_told_of_obstacle_ = false;
  std::optional<stop_order> due_stop_;

  // Of the present processes.
  stage stage_ = stage::entering;
  std::set<process_id> entered_, left_;
};

}  // namespace troupe::supervisor
