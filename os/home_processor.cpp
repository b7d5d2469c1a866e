#include "os/home_processor.hpp"

#include <sched.h>

namespace troupe::os {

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
  ::sched_setaffinity(0, sizeof only, &only);
  ::sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace troupe::os
