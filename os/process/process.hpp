// Starting, watching and ending processes.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/io/descriptor.hpp"
#include "os/process/exit_status.hpp"

namespace troupe::os {

struct command {
  std::string file;
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::string directory;  ///< empty: this process's
  std::array<int, 3> streams;
  bool own_group = true;
  std::vector<std::uint32_t> cpus;  ///< empty: this process's
  std::vector<int> inherited;       ///< descriptors that it keeps, under their numbers
};

/// A handle that names one process even after its pid is reused.
class process {
public:
  /// The child dies with the calling thread, and has the limits and signal mask that this one was given.
  static process start(const command& what);
  /// The same, but the process is no descendant of this one, and outlives it.
  static process start_orphan(const command& what);
  /// Runs `body` in a copy of this process that keeps only stderr and `kept`.
  static process fork(const std::vector<int>& kept, const std::function<int()>& body);
  /// Gives nothing if the process is gone.
  static std::optional<process> find(pid_t pid);

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Readable once the process has ended.
  [[nodiscard]] int handle() const { return handle_.get(); }

  void signal(int number) const;
  /// How a child of this process ended, if it has. It is left unreaped, so its pid stays taken.
  [[nodiscard]] std::optional<exit_status> status() const;
  /// How a process that is no child of this one has ended. Once its parent has reaped it, only Linux 6.15 and
  /// later can tell.
  [[nodiscard]] std::optional<exit_status> status_of_stranger() const;
  void await_end() const;
  /// Waits for a child to end, and frees its pid. A status that cannot be had counts as a failure.
  exit_status reap() const;

private:
  process(pid_t pid, descriptor handle) : pid_(pid), handle_(std::move(handle)) {}

  pid_t pid_;
  descriptor handle_;
};

/// To the hard limit. Children still get the original one.
void raise_open_file_limit();

/// Prepares this process to supervise others: it adopts orphans and has all the descriptors that it may.
void become_supervisor();
/// Lets go of the terminal and of the standard streams from that one on, so that the caller of this program
/// need not wait for it.
void leave_session(int first_stream = 0);
/// Those that users send to a job, and that can be caught.
std::vector<int> outside_signals();
/// Blocks `signals`, and gives a descriptor to read them from.
descriptor capture_signals(const std::vector<int>& signals);
std::optional<int> next_signal(int captured, pid_t* sender = nullptr);

}  // namespace troupe::os
