// Slurm sends a job's signals to the tasks of its steps. mpiexec and the ranks on its host are in no step,
// and the other ranks are no tasks. So mpiexec keeps a step whose one task reports the signals that it gets.
#pragma once

#include "os/io/stream.hpp"
#include "os/io/worker_thread.hpp"
#include "os/process/process.hpp"

namespace troupe::spawner {

class signal_step {
public:
  /// Makes troupe-node that task.
  static constexpr const char* flag = "--report-signals";
  /// The task's life. It prints the number of each signal, until its input ends.
  static int report_signals();

  /// If the step cannot be started, it ends without a word: a job on one host must run where srun does not.
  signal_step(os::event_loop& loop, std::function<void(int)> on_signal, std::function<void()> on_end);
  ~signal_step();

  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Asks the task to exit.
  void close();

private:
  void read_report();
  void end();

  std::function<void(int)> on_signal_;
  std::function<void()> on_end_;
  os::descriptor input_, output_;
  std::string unread_;
  bool has_ended_ = false;
  std::optional<os::process> srun_;
  std::optional<os::watch> on_output_;
  os::timer keepalive_;
  os::worker_thread starter_;
};

/// Whether the signal came from the daemon of a step or of the batch script.
bool is_slurm_daemon(pid_t sender);

}  // namespace troupe::spawner
