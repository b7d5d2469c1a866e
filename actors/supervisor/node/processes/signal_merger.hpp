// Has each of Slurm's signals reach the ranks once. Depending on the site's process tracking, Slurm signals
// every process of a step or only its tasks, and the job supervisor passes the signal on in either case,
// perhaps twice. If the node supervisor has got it from Slurm, so have its ranks.
#pragma once

#include <map>
#include <set>

#include "os/io/timer_list.hpp"

namespace troupe::supervisor {

class signal_merger {
public:
  /// How long Slurm may take to reach this host after it has reached another.
  static constexpr std::chrono::milliseconds skew{300};
  /// After that long, the job supervisor will not pass on a signal that came directly.
  static constexpr std::chrono::seconds memory{5};

  signal_merger(os::event_loop& loop, std::function<void(int)> signal_ranks)
      : timers_(loop), signal_ranks_(std::move(signal_ranks)) {}

  void on_direct(int number) { direct_[number] = os::instant::clock::now(); }

  void on_passed(int number) {
    if (!pending_.insert(number).second) return;
    timers_.after(skew, [this, number] {
      pending_.erase(number);
      const auto direct = direct_.extract(number);
      if (!direct || os::instant::clock::now() - direct.mapped() > memory) signal_ranks_(number);
    });
  }

private:
  os::timer_list timers_;
  std::function<void(int)> signal_ranks_;
  std::map<int, os::instant> direct_;
  std::set<int> pending_;
};

}  // namespace troupe::supervisor
