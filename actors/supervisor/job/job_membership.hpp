// The job supervisor's decisions: what a death means, when an agreement is over, who is told what, and when
// the job ends. It owns no socket and no clock.
#pragma once

#include <set>

#include "actors/spawner/placement/placement.hpp"
#include "actors/supervisor/agreement/agreement_reducer.hpp"
#include "actors/supervisor/job/job_state.hpp"
#include "model/recent_set.hpp"

namespace troupe::supervisor {

class job_membership {
public:
  /// MPI_Init waits for nobody. So before a death or an abort ends the job, the other ranks get this long
  /// to set their error handlers, or to print why they are about to abort too.
  static constexpr std::chrono::milliseconds abort_grace{100};
  /// Between a signal that should end the ranks and one that does.
  static constexpr std::chrono::seconds signal_grace{2};

  struct effects {
    virtual ~effects() = default;
    virtual void send(protocol::host_index host, protocol::to_node message) = 0;
    virtual void broadcast(const protocol::to_node& message) = 0;
    virtual void tell_user(const std::string& line) = 0;
    virtual void record(const event& news) = 0;
    virtual void after(std::chrono::milliseconds delay, std::function<void()> action) = 0;
    /// The job's ranks have been told of this end.
    virtual void announced(const protocol::down& /*notice*/) {}
    /// Tells whether the job is to be rolled back for this end.
    virtual bool take_over_death(const protocol::ended& /*news*/) { return false; }
    /// Tells whether it takes over an agreement, because that has members in other jobs.
    virtual bool take_over_agreement(const protocol::partial_agreement& /*own*/) { return false; }
  };

  job_membership(protocol::job_settings settings, effects& out) : settings_(std::move(settings)), out_(out) {}

  [[nodiscard]] const job_state& state() const { return state_; }
  [[nodiscard]] bool over() const {
    return state_.worlds().empty() &&
           ((state_.worlds_started() > 0 && !state_.rolling_back()) || state_.stopping());
  }
  [[nodiscard]] int exit_status() const {
    return std::max(state_.exit_status(settings_.on_death), is_work_lost_ ? 1 : 0);
  }
  [[nodiscard]] bool may_outlive_a_death() const { return settings_.goes_on_after_a_death(true); }
  [[nodiscard]] std::chrono::milliseconds failure_timeout() const { return settings_.failure_timeout(); }
  /// Tells whether that changes the failure timeout.
  bool use_healing_timeout();

  void add_host(std::string name) { note(events::host_added{std::move(name)}); }
  struct planned_world {
    protocol::world_description world;
    std::map<protocol::host_index, protocol::launch> orders;
  };
  [[nodiscard]] planned_world plan_world(protocol::world_index index, const spawner::world_request& request,
                                         const spawner::placement& where,
                                         const std::vector<process_id>& members) const;
  /// Without `members`, they get the next ids.
  protocol::world_description start_world(const spawner::world_request& request,
                                          const spawner::placement& where,
                                          std::vector<process_id> members = {});
  /// What the ranks would be called if they were started now, in that order.
  [[nodiscard]] std::vector<process_id> next_ids(const std::vector<protocol::rank_placement>& ranks) const;
  /// Of the rank that reads mpiexec's input, while the first world runs.
  [[nodiscard]] protocol::host_index input_host() const;
  /// Goes with every launch.
  protocol::launch_origin& origin() { return origin_; }
  /// No new process gets a serial number up to that one.
  void skip_serials_to(std::uint32_t serial) { serials_skipped_ = std::max(serials_skipped_, serial); }
  /// Stops the children of a spawn that has failed (fault rule 20), unless that has been done.
  void discard_world(protocol::world_index world);
  void lose_host(protocol::host_index host, const std::string& cause, events::host_lost::manner how = {});

  void receive(const protocol::attached& news);
  void receive(const protocol::ended& news);
  void receive(const protocol::launch_failed& news) { stop(news.status, news.cause); }
  void receive(protocol::partial_agreement part);
  // The sender of these is running.
  void receive(process_id sender, const protocol::tolerant& message);
  void receive(process_id sender, const protocol::reported& message);
  void receive(process_id sender, const protocol::revoke& message);
  void receive(process_id sender, const protocol::finalizing& message);
  void receive(process_id sender, const protocol::abort& message);
  void receive(process_id sender, const protocol::suspect& message);
  void receive(process_id sender, const protocol::ucx_fallback& message);

  /// Kills every process. Only the first reason for stopping is told, and gives the status.
  void stop(std::optional<std::int32_t> status, const std::string& reason);
  /// Kills every process, so that the first world can start again.
  void roll_back();
  /// Whatever the ranks make of it, the exit status is not 0.
  void note_lost_work() { is_work_lost_ = true; }
  /// Passes on a signal that should end the job. Those that outlast it, or a second one, are killed.
  void interrupt(int signal);
  /// The same, but no rank is killed.
  void ask_to_end(int signal);
  void broadcast(const protocol::to_node& message) { out_.broadcast(message); }
  /// Those on the host `already_told` need not be told.
  void tell(const protocol::process_list& processes, protocol::to_rank message,
            std::optional<protocol::host_index> already_told = {});
  [[nodiscard]] std::string name_of(process_id id) const;
  /// Whether an agreement waits for this process.
  [[nodiscard]] bool is_expected(process_id id) const {
    return state_.is_working(id) || unannounced_.contains(id);
  }

  // For the next supervisor of a detached job.
  auto saved_fields() {
    return std::tie(settings_, state_, has_told_of_fallback_, is_work_lost_, serials_skipped_, origin_,
                    unannounced_, early_ends_, finalizers_, abort_victims_, may_still_abort_, suspicions_,
                    expelled_);
  }
  agreement_reducer& agreements() { return agreements_; }
  /// Does what the earlier supervisor's timers would have.
  void take_over();

private:
  void await_tolerance();
  void await_death_of(process_id sender, process_id suspect);
  void note(const event& news);
  [[nodiscard]] std::map<protocol::host_index, std::vector<process_id>> running_by_host(
      const std::vector<process_id>& processes) const;
  void kill(const std::vector<process_id>& processes);

  void end(const protocol::ended& news, const std::string& cause);
  void fail(const protocol::ended& news, const std::string& cause);
  void give_up(const protocol::ended& news);
  void act_on_suspicion(process_id sender, process_id suspect);
  void announce(const protocol::down& notice);
  void review_agreements();
  void conclude(const protocol::partial_agreement& all);
  void release_finalizers();
  void kill_abort_victims();

  protocol::job_settings settings_;
  effects& out_;
  job_state state_;
  bool has_told_of_fallback_ = false, is_work_lost_ = false;
  std::uint32_t serials_skipped_ = 0;
  protocol::launch_origin origin_;

  /// Deaths that nobody has been told of, since it is not yet known whether the job goes on.
  std::map<process_id, protocol::down> unannounced_;
  /// Ends before MPI_Init, which become failures if another member of the world uses MPI (fault rule 2).
  std::map<protocol::world_index, std::vector<protocol::ended>> early_ends_;
  std::map<protocol::world_index, std::set<process_id>> finalizers_;
  /// The victims of an abort of the first world, and those of them that may still have something to say.
  std::vector<process_id> abort_victims_;
  std::set<process_id> may_still_abort_;
  agreement_reducer agreements_{[this](process_id id) { return is_expected(id); }};
  recent_set<context_id> revocations_;
  std::set<std::pair<process_id, process_id>> suspicions_;
  std::unordered_set<process_id> expelled_;
};

}  // namespace troupe::supervisor
