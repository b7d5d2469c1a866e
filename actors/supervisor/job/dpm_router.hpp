// The job supervisor's side of dynamic process management: spawns, accepts, connects, ports and names. It
// takes each request to the spawn coordinator that decides it, which is that of the root's job, and brings
// the outcome back. It also remembers who is owed an outcome, so that nobody is left waiting when the
// coordinator is restarted.
#pragma once

#include "actors/spawner/coordinator_messages.hpp"
#include "actors/supervisor/job/name_service.hpp"
#include "actors/supervisor/job/peer_jobs/peer_jobs.hpp"

namespace troupe::supervisor {

class dpm_router final : public peer_jobs::observer {
public:
  struct effects {
    virtual ~effects() = default;
    virtual void to_coordinator(spawner::to_coordinator message) = 0;
    /// Answered by `on_launched` or `on_refused`.
    virtual void start_spawn(const spawner::start_spawn& order) = 0;
  };

  dpm_router(os::event_loop& loop, std::uint32_t own_job, job_membership& job, peer_jobs& peers, effects& out)
      : own_job_(own_job), job_(job), peers_(peers), out_(out), names_(loop) {}

  void receive(process_id sender, const protocol::dynamic_request& request);
  void receive(spawner::from_coordinator message);
  /// Every operation in progress fails. Ports stay open.
  void on_coordinator_restarted();
  /// The same, for the supervisor that has taken over a detached job.
  void take_over();
  auto saved_fields() {
    return std::tie(port_owners_, owed_, spawns_, interrupted_, interruption_, undelivered_);
  }

  void on_event(const event& news);
  /// Of a process of any job.
  void on_down(process_id process) override;

  /// Whether no rank is in a spawn, an accept or a connect.
  [[nodiscard]] bool is_idle() const { return owed_.empty() && spawns_.empty() && undelivered_.empty(); }
  /// Whether that spawn still waits for its children to be launched.
  [[nodiscard]] bool awaits_launch(context_id operation) const { return spawns_.contains(operation); }
  void on_launched(context_id operation, const protocol::world_description& world);
  void on_refused(context_id operation, const std::string& cause) {
    out_.to_coordinator(spawner::spawn_refused{operation, cause});
  }
  void on_launch_failed(const protocol::launch_failed& news);

private:
  struct spawned_world {
    protocol::world_index index;
    context_id context;
  };

  void on(process_id sender, const protocol::dpm_enter& message);
  void on(process_id sender, const protocol::dpm_cancel& message);
  void on(process_id sender, const protocol::inquiry& question);
  void on(spawner::operation_decided& news);
  void on(const spawner::start_spawn& order);
  void on(const spawner::to_other_coordinator& mail);

  void on_peer_message(std::uint32_t job, peer_jobs::dpm_message message) override;
  void on_processes_known() override { deliver_ready_outcomes(); }
  void on_peer_lost(std::uint32_t job, const std::string& cause) override;

  void on_outcome(std::uint32_t job, protocol::to_members mail);
  void interrupt_all(protocol::dpm_error reason);
  /// Fails the operations that the coordinator of that job was to decide.
  void fail_operations_of(std::uint32_t job, const protocol::dpm_error& reason);
  void deliver(protocol::to_members outcome);
  void deliver_ready_outcomes();
  void send_to_jobs(const protocol::to_members& mail);
  void deliver_now(protocol::to_members mail);

  std::uint32_t own_job_;
  job_membership& job_;
  peer_jobs& peers_;
  effects& out_;
  name_service names_;
  std::map<std::string, process_id> port_owners_;
  /// For each member of an operation that is owed its outcome, the job that decides it.
  std::map<std::pair<process_id, context_id>, std::uint32_t> owed_;
  /// The spawns in progress, each with its world once that is launched.
  std::map<context_id, std::optional<spawned_world>> spawns_;
  /// The operations that a restart of the coordinator has ended, for members that enter late.
  recent_set<context_id> interrupted_;
  protocol::dpm_error interruption_{};
  /// For outcomes that come again from other jobs. Not saved, since connections end with their supervisor.
  recent_set<context_id> succeeded_, failed_;
  /// Each waits until all members of its new communicator are known from their own jobs.
  std::vector<protocol::to_members> undelivered_;
};

}  // namespace troupe::supervisor
