#include "os/home_processor.hpp"

#include <sched.h>

namespace troupe::os {
namespace {

void move_unbound(pid_t thread, const cpu_set_t& to, const cpu_set_t& allowed) {
  if (::sched_setaffinity(thread, sizeof to, &to) == 0) ::sched_setaffinity(thread, sizeof allowed, &allowed);
}

}  // namespace

void home_processor::go_home() {
  cpu_set_t allowed;
  if (::sched_getcpu() == home_ || ::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  home_ = -1;
  const std::uint64_t processors = CPU_COUNT(&allowed);
  for (auto skipped = (first_ + index_ * processors / count_) % processors + 1; skipped > 0;) {
    if (CPU_ISSET(++home_, &allowed)) --skipped;
  }
  if (::sched_getcpu() == home_) return;
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(home_, &only);
  move_unbound(0, only, allowed);
}

void move_to_another_processor(pid_t process) {
  cpu_set_t allowed;
  if (::sched_getaffinity(process, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(::sched_getcpu(), &others);
  move_unbound(process, others, allowed);
}

}  // namespace troupe::os
