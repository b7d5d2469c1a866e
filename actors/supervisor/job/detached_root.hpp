// Gives a detached job's `failover::leader` its directory, its clock, and the calls with which it takes the
// hosts over.
#pragma once

#include "actors/supervisor/job/job_dispatcher.hpp"
#include "failover/leader.hpp"
#include "os/io/timer_list.hpp"
#include "protocol/auth/auth_connector.hpp"

namespace troupe::supervisor {

class detached_root final : private failover::leader::effects {
public:
  struct callbacks {
    std::function<void(protocol::host_index, os::keyed_socket)> open_link;
    std::function<void(protocol::host_index, protocol::to_node)> transmit;
    std::function<void(protocol::host_index)> close_link;
    std::function<std::string()> save;
  };

  detached_root(os::event_loop& loop, const job_request& request, job_dispatcher& dispatcher,
                callbacks owner);

  /// Says where the `troupe` command finds this supervisor, and calls the hosts of any earlier one.
  void start(const protocol::contact& reachable_at);
  auto saved_fields() { return leader_.saved_fields(); }

  void add_host(protocol::host_index host);
  void remove_host(protocol::host_index host);
  bool receive(protocol::host_index host, const protocol::to_job& message) {
    return leader_.receive(host, message);
  }
  void send(protocol::host_index host, protocol::to_node message) { leader_.send(host, std::move(message)); }
  void on_beat() { leader_.on_beat(); }
  bool may_give_up_on(protocol::host_index host) { return leader_.may_give_up_on(host); }

  void write(failover::job_file file, std::string_view text) { leader_.commits().write(file, text); }
  void when_stored(std::function<void()> action) { leader_.commits().when_stored(std::move(action)); }

  /// Lets mpiexec return, once it is known that no host has failed to start its ranks.
  void await_launch(const spawner::placement& where);
  void on_launched(protocol::host_index host);
  [[nodiscard]] bool has_left_terminal() const { return !shared_->on_started; }
  /// Writes the status, dismisses all hosts and calls back.
  void finish(int status, std::function<void()> then);
  [[noreturn]] void step_down() override;

private:
  void transmit(protocol::host_index host, protocol::to_node message) override {
    owner_.transmit(host, std::move(message));
  }
  void close_link(protocol::host_index host) override { owner_.close_link(host); }
  void ask_for_commit() override { next_commit_.start(); }
  std::string save(failover::section part) override;
  void store(failover::log_record record) override;
  [[nodiscard]] os::instant now() const override { return std::chrono::steady_clock::now(); }
  void after(std::chrono::milliseconds delay, std::function<void()> action) override {
    timers_.after(delay, std::move(action));
  }
  [[nodiscard]] std::chrono::nanoseconds heartbeat() const override {
    return detector::timing{dispatcher_.job().failure_timeout()}.heartbeat();
  }
  [[nodiscard]] std::chrono::milliseconds timeout_of(protocol::host_index host) const override {
    return dispatcher_.timeout_of(host);
  }
  [[nodiscard]] bool is_job_over() const override { return dispatcher_.job().over(); }
  [[nodiscard]] bool is_draining(protocol::host_index host) const override {
    return dispatcher_.hosts()[host].is_draining;
  }
  void lose_host(protocol::host_index host, const std::string& cause) override {
    dispatcher_.lose_host(host, cause);
  }

  void call(protocol::host_index host, const protocol::contact& contact);

  os::event_loop& loop_;
  const job_request& request_;
  std::shared_ptr<detachment> shared_;
  job_dispatcher& dispatcher_;
  callbacks owner_;
  failover::leader leader_;
  protocol::contact reachable_at_;
  std::map<protocol::host_index, std::optional<auth::auth_connector>> calls_;
  std::set<protocol::host_index> unlaunched_;
  os::timer next_commit_;
  os::timer_list timers_;
  os::worker_thread writer_;
};

}  // namespace troupe::supervisor
