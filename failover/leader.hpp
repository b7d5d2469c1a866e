// The supervisor's part in a detached job: what it stores, what a lease from it is worth, and whether it is
// a silent host that is cut off or the supervisor itself.
//
// It owns no socket, no file and no clock.
#pragma once

#include "failover/committer.hpp"
#include "failover/election.hpp"
#include "failover/quorum.hpp"

namespace troupe::failover {

class leader {
public:
  using instant = quorum::instant;

  struct effects : committer::effects {
    [[nodiscard]] virtual instant now() const = 0;
    virtual void after(std::chrono::milliseconds delay, std::function<void()> action) = 0;
    [[nodiscard]] virtual std::chrono::nanoseconds heartbeat() const = 0;
    [[nodiscard]] virtual std::chrono::milliseconds timeout_of(host_index host) const = 0;
    [[nodiscard]] virtual bool is_job_over() const = 0;
    [[nodiscard]] virtual bool is_draining(host_index host) const = 0;
    virtual void lose_host(host_index host, const std::string& cause) = 0;
    /// Ends this supervisor, so that the hosts elect another.
    virtual void step_down() = 0;

  protected:
    ~effects() = default;
  };

  leader(effects& out, const log_record& earlier) : out_(out), committer_(out, earlier) {}

  committer& commits() { return committer_; }
  auto saved_fields() { return std::tie(own_host_); }
  /// Once the saved fields are loaded. The caller then calls each host, for as long as `has_host`.
  void take_over(const candidacy& own);
  void on_answered(host_index host, const protocol::contact& reachable_at);

  /// `is_own` if the supervisor runs there.
  void add_host(host_index host, bool is_own);
  void remove_host(host_index host);
  [[nodiscard]] bool has_host(host_index host) const { return quorum_.contains(host); }

  /// Tells whether the message is for the supervisor.
  bool receive(host_index host, const protocol::to_job& message);
  void send(host_index host, protocol::to_node message);
  void on_beat();
  /// If it is this supervisor that is cut off, it steps down.
  bool may_give_up_on(host_index host);
  /// Writes the status, dismisses all hosts and calls back.
  void finish(int status, std::function<void()> then);

private:
  [[nodiscard]] std::uint64_t age_of_leases() const;
  void count_followers();
  void review_earlier_host();
  void lose_silent_host(host_index host);
  /// Leases count from `since` at the latest, until all that has happened is stored.
  void limit_leases(instant since, std::function<void()> when_stored);

  effects& out_;
  committer committer_;
  quorum quorum_;
  /// Absent if it runs on none of the job's hosts.
  std::optional<host_index> own_host_;
  /// The last supervisor's, once its lease has run out.
  std::optional<host_index> overdue_host_;
  instant took_over_at_;
  bool was_last_resort_ = false, has_withheld_leases_ = false, is_finishing_ = false;
  std::set<host_index> leaving_;
  std::multiset<instant> lease_limits_;
  std::map<host_index, protocol::heartbeat> latest_echoes_;
};

}  // namespace troupe::failover
