// Gives the job's healer its clock, files and input. Any job has one, since its program may call troupe_heal.
#pragma once

#include "actors/supervisor/job/checkpoints/input_replay.hpp"
#include "actors/supervisor/job/checkpoints/threaded_storage.hpp"
#include "actors/supervisor/job/console/console.hpp"
#include "actors/supervisor/job/job_dispatcher.hpp"

namespace troupe::supervisor {

class healing_driver final : private healing_state::effects {
public:
  struct callbacks {
    std::function<void(inspection::entry_content)> add_to_journal;
    std::function<void()> on_idle;
  };

  healing_driver(os::event_loop& loop, const job_request& request, job_dispatcher& dispatcher,
                 job_dispatcher::driver& out, callbacks owner);

  job_healer& healer() { return healer_; }
  /// If the job `stops` afterwards, its status is that of a SIGTERM.
  void take_checkpoint(bool stops, checkpoint_coordinator::requester answer) {
    healer_.take_checkpoint(stops ? std::optional(128 + SIGTERM) : std::nullopt, std::move(answer));
  }
  auto saved_fields() { return std::tie(healer_, input_host_, replay_); }
  /// For a detached job, once any saved fields are loaded.
  void outlive_supervisor(const std::string& folder, std::uint32_t takeovers,
                          std::function<void(std::function<void()>)> when_safe) {
    storage_.outlive_supervisor(folder, healer_.latest().attempt, takeovers, std::move(when_safe));
  }
  void take_over_input() { replay_.take_over(); }
  void on_input_taken() { replay_.on_taken(); }
  /// Whether all is written to the checkpoint directory and the undo log.
  [[nodiscard]] bool idle() const { return storage_.idle(); }
  void close_log() { storage_.close_log(); }
  [[nodiscard]] bool has_launched() const { return input_host_.has_value(); }

private:
  void to_host(protocol::host_index host, protocol::to_node message) override {
    dispatcher_.send(host, std::move(message));
  }
  void tell_user(const std::string& line) override { out_.tell_user(line); }
  void add_to_journal(inspection::entry_content what) override { owner_.add_to_journal(std::move(what)); }
  void after(std::chrono::milliseconds delay, std::function<void()> action) override {
    out_.after(delay, std::move(action));
  }
  [[nodiscard]] bool is_spawning() override { return !dispatcher_.dpm().is_idle(); }
  void feed_input(protocol::host_index host, std::uint64_t offset) override;
  void forget_input(std::uint64_t before) override { replay_.forget_before(before); }
  void keep_more_input() override;
  void review_drains() override { dispatcher_.host_list().review(); }
  input_replay::effects replay_effects();

  const job_request& request_;
  job_dispatcher& dispatcher_;
  job_dispatcher::driver& out_;
  callbacks owner_;
  threaded_storage storage_;
  job_healer healer_;
  std::optional<protocol::host_index> input_host_;
  input_replay replay_{replay_effects()};
  console_input input_;
};

}  // namespace troupe::supervisor
