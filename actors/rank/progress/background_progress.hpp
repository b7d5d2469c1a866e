// Keeps transfers with other hosts going while the program computes.
//
// Its thread starts when a call first leaves such a transfer behind. It looks now and then whether the rank
// has polled. Only if not does it borrow the rank's lock and wait on the network itself, until the program
// polls again. So a rank that is inside MPI pays neither a lock nor a wake-up for any message.
#pragma once

#include <atomic>
#include <thread>

#include "actors/rank/progress/progress_engine.hpp"

namespace troupe {

class background_progress {
public:
  background_progress(progress_engine& engine, rank_lock& lock);

  /// Ends the thread. It starts again when it is needed.
  void stop();

private:
  enum state : std::uint32_t { alert, dozing, stopping };

  void on_departure();
  void watch();
  void doze();
  void serve(unsigned polls);

  progress_engine& engine_;
  rank_lock& lock_;
  std::thread thread_;
  std::atomic<std::uint32_t> state_ = alert;
  std::atomic<bool> has_new_demand_ = false;
};

}  // namespace troupe
