// Spreads the ranks of an oversubscribed host, which take turns by yielding, over its processors. The kernel
// wakes such processes onto one processor, and leaves them there for milliseconds while others idle.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace troupe::os {

class home_processor {
public:
  /// The caller is the `index`th of `count` ranks, which share out the processors that it may use. Neighbours
  /// get the same one, where each turn of one lets the next go on. The first rank gets processor `first`.
  home_processor(std::uint32_t first, std::uint32_t index, std::uint32_t count)
      : first_(first), index_(index), count_(count) {}

  /// Moves the calling thread to its processor. It stays unbound, so the kernel may move it again.
  void go_home();

private:
  std::uint32_t first_, index_, count_;
  int home_ = -1;
};

/// Off the caller's processor, where the kernel may likewise queue a parent and its new child. It stays
/// unbound. 0 is the calling thread.
void move_to_another_processor(pid_t process);

}  // namespace troupe::os
