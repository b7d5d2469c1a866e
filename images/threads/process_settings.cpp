#include "images/threads/process_settings.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace troupe::images {
namespace {

constexpr long get_permitted_registers = 0x1022, request_registers = 0x1023, amx_tile_registers = 18;

std::chrono::nanoseconds clock_correction{};

}  // namespace

signal_action signal_action::of(int number) {
  signal_action found{};
  ::syscall(SYS_rt_sigaction, number, nullptr, &found, sizeof found.mask);
  return found;
}

void signal_action::install(int number) const {
  ::syscall(SYS_rt_sigaction, number, this, nullptr, sizeof mask);
}

process_settings process_settings::current() {
  process_settings found{.taken_at = continuous_time()};
  for (int number = 1; number < NSIG; ++number) found.actions[number] = signal_action::of(number);
  for (int which = 0; itimerval & timer : found.timers) ::getitimer(which++, &timer);
  for (int which = 0; rlimit & limit : found.limits) ::getrlimit(which++, &limit);
#ifdef __x86_64__
  ::syscall(SYS_arch_prctl, get_permitted_registers, &found.permitted_register_sets);
#endif
  return found;
}

void process_settings::apply() const {
#ifdef __x86_64__
  if ((permitted_register_sets >> amx_tile_registers & 1) != 0)
    ::syscall(SYS_arch_prctl, request_registers, amx_tile_registers);
#endif
  clock_correction += taken_at - continuous_time();
  for (int number = 1; number < NSIG; ++number) actions[number].install(number);
  for (int which = 0; const itimerval& timer : timers) ::setitimer(which++, &timer, nullptr);
  for (int which = 0; const rlimit& limit : limits) ::setrlimit(which++, &limit);
}

std::chrono::nanoseconds continuous_time() {
  return std::chrono::steady_clock::now().time_since_epoch() + clock_correction;
}

void advance_continuous_time(std::chrono::nanoseconds to) {
  if (const auto now = continuous_time(); to > now) clock_correction += to - now;
}

}  // namespace troupe::images
