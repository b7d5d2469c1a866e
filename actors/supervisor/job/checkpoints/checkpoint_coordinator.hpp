// Decides when to take a checkpoint, and leads the hosts through it (see
// protocol/messages/checkpoint_messages.hpp).
#pragma once

#include "actors/supervisor/job/checkpoints/healing_state.hpp"

namespace troupe::supervisor {

class checkpoint_coordinator {
public:
  /// Is given why there is no checkpoint, or nothing if there is one.
  using requester = std::function<void(const std::string& refusal)>;

  explicit checkpoint_coordinator(healing_state& state) : state_(state) {}

  /// The ranks have started, or have been restored.
  void start();
  /// Until the next `start`. The checkpoint under way is given up.
  void pause();
  /// The latest checkpoint may have lost copies.
  void take_soon() { schedule({}); }
  /// The checkpoint under way, if any, cannot be finished. It is soon tried again.
  void interrupt();
  /// With `stops`, the ranks do not go on from it, and the job ends with that status.
  void take_now(std::optional<std::int32_t> stops, requester answer);
  /// The ranks do not go on from it, and no more are taken until the next `start`.
  void take_for_move(requester answer);
  /// From an earlier supervisor, whose checkpoint may have been under way.
  void take_over();
  /// For troupe_heal. Earlier requests are forgotten.
  void take_only_one(requester answer);
  void refuse_requests(const std::string& cause);

  [[nodiscard]] bool is_taking(protocol::attempt_number attempt) const {
    return run_ && run_->attempt == attempt;
  }
  void receive(protocol::host_index host, const protocol::ranks_held& news);
  void receive(protocol::host_index host, const protocol::ranks_drained& news);
  void receive(protocol::host_index host, const protocol::ranks_captured& news);
  void receive(protocol::host_index host, const protocol::images_stored& news);
  void receive(protocol::host_index host, const protocol::step_failed& news);

private:
  struct request {
    std::optional<std::int32_t> stops;
    requester answer;
    bool is_for_move = false;
  };

  struct run {
    protocol::attempt_number attempt;
    os::instant began, cut;
    std::set<protocol::host_index> hosts, awaited;
    std::map<protocol::host_index, std::map<process_id, std::uint64_t>> traffic;
    bool is_held = false, has_resumed = false;
    std::vector<request> requests;
    /// One from each host that has ranks, and one for each copy of its images.
    std::size_t reports_due;
    std::uint64_t bytes = 0, input_read = 0;
    std::map<process_id, std::set<protocol::host_index>> holders;
  };

  void schedule(std::chrono::milliseconds delay);
  void begin();
  [[nodiscard]] std::optional<std::string> why_not_now() const;
  [[nodiscard]] checkpoint_record describe(const run& done) const;
  [[nodiscard]] std::optional<std::int32_t> stop_status() const;
  [[nodiscard]] bool keeps_ranks_stopped() const;
  void put_off(const std::string& cause, bool is_transient);
  void abandon();
  void commit();
  [[nodiscard]] std::chrono::milliseconds interval() const;

  healing_state& state_;
  bool is_started_ = false;
  std::optional<run> run_;
  /// Those that no run serves yet.
  std::vector<request> requests_;
  std::uint64_t latest_timer_ = 0;
  std::set<std::string> obstacles_told_;
  int transient_failures_ = 0;
  std::chrono::duration<double> cost_{};
};

}  // namespace troupe::supervisor
