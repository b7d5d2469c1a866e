#include "actors/supervisor/job/job_signals.hpp"

namespace troupe::supervisor {

os::descriptor job_signals::capture() {
  std::vector<int> numbers{SIGINT, SIGTERM, SIGQUIT, SIGTSTP, SIGCONT, SIGUSR1, SIGUSR2, SIGPIPE};
  struct sigaction on_hangup {};
  ::sigaction(SIGHUP, nullptr, &on_hangup);
  if (on_hangup.sa_handler != SIG_IGN) numbers.push_back(SIGHUP);  // as under nohup
  return os::capture_signals(numbers);
}

job_signals::job_signals(os::event_loop& loop, const job_request& request, int captured,
                         job_dispatcher& dispatcher, healing_driver& healing,
                         std::optional<detached_root>& detached, effects out)
    : loop_(loop),
      request_(request),
      dispatcher_(dispatcher),
      healing_(healing),
      detached_(detached),
      out_(std::move(out)),
      on_signal_(loop, captured, os::interest::reading, [this, captured] {
        pid_t sender = 0;
        if (const auto number = os::next_signal(captured, &sender)) on_signal(*number, sender);
      }) {}

void job_signals::start_step() {
  if (request_.settings.launcher_signals_ranks && !request_.direct)
    step_.emplace(loop_, std::bind_front(&job_signals::on_signal_to_steps, this),
                  [this] { on_step_ended(); });
}

void job_signals::close_step() {
  if (step_) step_->close();
}

void job_signals::on_signal(int number, pid_t sender) {
  if (number == SIGPIPE) return;
  // The launcher has signalled the ranks too.
  if (request_.direct) return number == SIGCONT ? dispatcher_.on_resumed() : void();
  if (number == SIGTERM && step_ && spawner::is_slurm_daemon(sender)) return terminate_for_slurm();
  // Such a signal comes when a host is shut down, and is not meant for the job.
  if (detached_ && detached_->has_left_terminal() && number != SIGUSR1 && number != SIGUSR2)
    return number == SIGTSTP || number == SIGCONT ? void() : detached_->step_down();
  number == SIGTSTP ? suspend() : obey(number);
}

void job_signals::on_signal_to_steps(int number) {
  number == SIGTERM ? terminate_for_slurm() : job_.broadcast(protocol::pass_signal{number});
}

// One SIGTERM of Slurm's may arrive in two ways. The ranks have for as long as Slurm gives a step.
void job_signals::terminate_for_slurm() {
  if (std::exchange(is_terminated_by_slurm_, true)) return;
  if (request_.settings.heal || has_step_ended()) return obey(SIGTERM);
  job_.ask_to_end(SIGTERM);
}

void job_signals::on_step_ended() {
  if (is_terminated_by_slurm_ && !request_.settings.heal && !job_.over()) out_.interrupt(SIGTERM);
  out_.on_step_ended();
}

void job_signals::obey(int number) {
  if (number == SIGCONT) dispatcher_.on_resumed();
  if (number == SIGCONT || number == SIGUSR1 || number == SIGUSR2)
    return job_.broadcast(protocol::pass_signal{number});
  if (number != SIGTERM || !request_.checkpoints || std::exchange(is_terminating_, true))
    return out_.interrupt(number);
  end_after_checkpoint();
}

void job_signals::end_after_checkpoint() {
  healing_.take_checkpoint(true, [this](const std::string& refusal) {
    if (refusal.empty() || job_.state().stopping()) return;
    out_.tell_user("the job ends without a new checkpoint: " + refusal);
    end_without_checkpoint_.start();
  });
}

void job_signals::suspend() {
  job_.broadcast(protocol::pass_signal{SIGSTOP});
  out_.flush_links();
  ::raise(SIGSTOP);
}

}  // namespace troupe::supervisor
