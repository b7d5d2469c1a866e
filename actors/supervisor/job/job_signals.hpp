// What the signals to mpiexec, and those that Slurm sends to the job's steps, mean for the job.
#pragma once

#include <csignal>

#include "actors/spawner/launch/signal_step.hpp"
#include "actors/supervisor/job/checkpoints/healing_driver.hpp"
#include "actors/supervisor/job/detached_root.hpp"

namespace troupe::supervisor {

class job_signals {
public:
  struct effects {
    std::function<void(int signal)> interrupt;
    std::function<void(const std::string& line)> tell_user;
    std::function<void()> flush_links;
    std::function<void()> on_step_ended;
  };

  /// Blocks the signals, which then wait in the result.
  static os::descriptor capture();

  job_signals(os::event_loop& loop, const job_request& request, int captured, job_dispatcher& dispatcher,
              healing_driver& healing, std::optional<detached_root>& detached, effects out);

  /// Under Slurm, starts the step that hears the signals to steps.
  void start_step();
  void close_step();
  [[nodiscard]] bool has_step_ended() const { return !step_ || step_->has_ended(); }

  /// As if mpiexec had got that signal.
  void obey(int number);
  /// Whether a SIGTERM has asked for a last checkpoint.
  [[nodiscard]] bool is_terminating() const { return is_terminating_; }

private:
  void on_signal(int number, pid_t sender);
  void on_signal_to_steps(int number);
  void terminate_for_slurm();
  void on_step_ended();
  void end_after_checkpoint();
  void suspend();

  os::event_loop& loop_;
  const job_request& request_;
  job_dispatcher& dispatcher_;
  job_membership& job_ = dispatcher_.job();
  healing_driver& healing_;
  std::optional<detached_root>& detached_;
  effects out_;
  bool is_terminating_ = false, is_terminated_by_slurm_ = false;
  std::optional<spawner::signal_step> step_;
  os::watch on_signal_;
  os::timer end_without_checkpoint_{loop_, [this] { out_.interrupt(SIGTERM); }};
};

}  // namespace troupe::supervisor
