// What the simulated supervisors of a detached job have beyond those of another: the shipped leader and
// follower, with wires for links and the model of the directory.
#pragma once

#include "failover/follower.hpp"
#include "failover/leader.hpp"
#include "tests/simulation/cluster/cluster.hpp"

namespace troupe::simulation {

class leader_driver final : private failover::leader::effects {
public:
  leader_driver(launcher& root, log_writer& writer);

  /// Loads the saved fields, and calls the hosts.
  void take_over(const failover::candidacy& own);

  log_writer& writer;
  failover::leader core;

private:
  auto saved_fields() { return std::tie(root_.core(), *root_.healer_, core); }
  void call(host& node);

  void transmit(host_index index, protocol::to_node message) override {
    root_.send_now(index, std::move(message));
  }
  void close_link(host_index index) override { root_.close_link(index); }
  void ask_for_commit() override {
    after({}, [this] { core.commits().commit(); });
  }
  std::string save(failover::section part) override;
  void store(failover::log_record record) override;
  [[nodiscard]] instant now() const override { return root_.time.now(); }
  void after(std::chrono::milliseconds delay, action what) override {
    root_.actor::after(delay, std::move(what));
  }
  [[nodiscard]] duration heartbeat() const override {
    return detector::timing{root_.core().job().failure_timeout()}.heartbeat();
  }
  [[nodiscard]] std::chrono::milliseconds timeout_of(host_index index) const override {
    return root_.core().timeout_of(index);
  }
  [[nodiscard]] bool is_job_over() const override { return root_.core().job().over(); }
  [[nodiscard]] bool is_draining(host_index index) const override {
    return root_.core().hosts()[index].is_draining;
  }
  void lose_host(host_index index, const std::string& cause) override {
    root_.core().lose_host(index, cause);
  }
  void step_down() override;

  launcher& root_;
  std::set<host_index> answered_;
};

class follower_driver final : private failover::follower::effects {
public:
  follower_driver(host& node, failover::epoch_number epoch) : core(node.place, epoch, *this), node_(node) {}

  failover::follower core;

private:
  void transmit(protocol::to_job message) override { node_.send_now(std::move(message)); }
  void probe_supervisor(action on_answer) override { node_.probe(auth::the_job, std::move(on_answer)); }
  void on_resumed(const protocol::contact& /*supervisor*/) override { node_.dispatcher_.tree().beat(); }
  void on_dismissed() override { node_.end(""); }
  void ask_for_support(host_index index, bool has_found_silence, action on_yes) override;
  void start_candidate(const failover::candidacy& own) override;
  void after(std::chrono::milliseconds delay, action what) override { node_.after(delay, std::move(what)); }

  host& node_;
};

}  // namespace troupe::simulation
