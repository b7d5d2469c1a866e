// Actions that each run once, after a delay, unless the list is destroyed first.
#pragma once

#include <list>
#include <optional>

#include "os/io/event_loop.hpp"

namespace troupe::os {

class timer_list {
public:
  explicit timer_list(event_loop& loop) : loop_(loop) {}

  void after(duration delay, std::function<void()> action) {
    const auto entry = timers_.emplace(timers_.end());
    entry
        ->emplace(loop_,
                  [this, entry, action = std::move(action)] {
                    timers_.erase(entry);
                    action();
                  })
        .start(delay);
  }

private:
  event_loop& loop_;
  std::list<std::optional<timer>> timers_;
};

}  // namespace troupe::os
