// Gives the job supervisor's healer its links and its clock. The simulated jobs have no input and no journal.
#pragma once

#include "tests/simulation/cluster/cluster.hpp"

namespace troupe::simulation {

class healer_effects final : public supervisor::healing_state::effects {
public:
  explicit healer_effects(
      cluster& all, action on_restored = [] {})
      : all_(all), on_restored_(std::move(on_restored)) {}

private:
  void to_host(host_index index, protocol::to_node message) override {
    all_.job.core().send(index, std::move(message));
  }
  void tell_user(const std::string& line) override { all_.job.tell_user(line); }
  void add_to_journal(inspection::entry_content what) override {
    if (std::holds_alternative<inspection::entry_kind::restored>(what)) on_restored_();
  }
  void after(std::chrono::milliseconds delay, action what) override {
    all_.job.actor::after(delay, std::move(what));
  }
  bool is_spawning() override { return false; }
  void feed_input(host_index /*index*/, std::uint64_t /*offset*/) override {}
  void forget_input(std::uint64_t /*before*/) override {}

  cluster& all_;
  action on_restored_;
};

}  // namespace troupe::simulation
