// The kernel's state of a process that only the process itself can read and set.
#pragma once

#include <sys/resource.h>
#include <sys/time.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>

namespace troupe::images {

/// The kernel's form of `struct sigaction`. glibc's functions refuse the signals that it uses itself.
struct signal_action {
  void (*handler)(int, siginfo_t*, void*);
  unsigned long flags;
  void (*restorer)();
  std::uint64_t mask;

  static signal_action of(int number);
  void install(int number) const;
};

struct process_settings {
  std::array<signal_action, NSIG> actions;
  std::array<itimerval, 3> timers;
  std::array<rlimit, RLIMIT_NLIMITS> limits;
  std::chrono::nanoseconds taken_at;
  /// A process must ask before it uses AMX.
  std::uint64_t permitted_register_sets;

  static process_settings current();
  void apply() const;
};

/// The monotonic clock, less the jump that a restore makes in it: another host has another uptime.
std::chrono::nanoseconds continuous_time();
/// Sets that clock forward, but never back.
void advance_continuous_time(std::chrono::nanoseconds to);

}  // namespace troupe::images
