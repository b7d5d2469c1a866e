// What the supervisor of a detached job has beyond mpiexec's: the log, the count of the hosts that follow it,
// and the calls with which it takes them over.
#pragma once

#include "actors/supervisor/job/job_dispatcher.hpp"
#include "failover/committer.hpp"
#include "failover/quorum.hpp"
#include "os/io/timer_list.hpp"
#include "protocol/auth/auth_connector.hpp"

namespace troupe::supervisor {

class detached_root final : private failover::committer::effects {
public:
  struct callbacks {
    std::function<void(protocol::host_index, os::descriptor)> open_link;
    std::function<void(protocol::host_index, protocol::to_node)> transmit;
    std::function<void(protocol::host_index)> close_link;
    std::function<std::string()> save;
  };

  detached_root(os::event_loop& loop, const job_request& request, job_dispatcher& dispatcher,
                callbacks owner);

  /// Says where the `troupe` command finds this supervisor, and calls the hosts of any earlier one.
  void start(const protocol::contact& reachable_at);
  auto saved_fields() { return std::tie(own_host_); }

  void add_host(protocol::host_index host);
  void remove_host(protocol::host_index host);
  /// Tells whether the message is for the supervisor.
  bool receive(protocol::host_index host, const protocol::to_job& message);
  void send(protocol::host_index host, protocol::to_node message);
  void on_beat();
  /// If it is this supervisor that is cut off, it ends.
  bool may_give_up_on(protocol::host_index host);

  void write(failover::job_file file, std::string_view text) { committer_.write(file, text); }
  void when_stored(std::function<void()> action) { committer_.when_stored(std::move(action)); }

  /// Lets mpiexec return, once it is known that no host has failed to start its ranks.
  void await_launch(const spawner::placement& where);
  void on_launched(protocol::host_index host);
  [[nodiscard]] bool has_left_terminal() const { return !shared_->on_started; }
  /// Writes the status, dismisses all hosts and calls back.
  void finish(int status, std::function<void()> then);
  /// The hosts elect another.
  [[noreturn]] static void step_down();

private:
  void transmit(protocol::host_index host, protocol::to_node message) override {
    owner_.transmit(host, std::move(message));
  }
  void close_link(protocol::host_index host) override { owner_.close_link(host); }
  void ask_for_commit() override { next_commit_.start(); }
  std::string save(failover::section part) override;
  void store(failover::log_record record) override;

  void call(protocol::host_index host, const protocol::contact& contact);
  void count_followers();
  [[nodiscard]] std::chrono::nanoseconds heartbeat() const {
    return detector::timing{dispatcher_.job().failure_timeout()}.heartbeat();
  }
  [[nodiscard]] bool lacks_majority() const;

  os::event_loop& loop_;
  const job_request& request_;
  std::shared_ptr<detachment> shared_;
  job_dispatcher& dispatcher_;
  callbacks owner_;
  failover::committer committer_;
  failover::quorum quorum_;
  protocol::contact reachable_at_;
  /// Absent if it runs on none of the job's hosts.
  std::optional<protocol::host_index> own_host_;
  std::map<protocol::host_index, protocol::heartbeat> latest_echoes_;
  std::map<protocol::host_index, std::optional<auth::auth_connector>> calls_;
  std::set<protocol::host_index> unlaunched_;
  os::timer next_commit_;
  os::timer_list timers_;
  os::worker_thread writer_;
};

}  // namespace troupe::supervisor
