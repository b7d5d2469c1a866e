// Counts what other hosts may be waiting for this rank to do, such as the rest of a long send. While there is
// any, the rank's `background_progress` is on the lookout for a program that computes.
#pragma once

#include <atomic>
#include <functional>

namespace troupe {

/// It is changed under the rank's lock, and read by the background thread without it.
class progress_demand {
public:
  void add() { count_.store(count_.load(relaxed) + 1, relaxed); }
  void remove() { count_.store(count_.load(relaxed) - 1, relaxed); }
  [[nodiscard]] bool exists() const { return count_.load(relaxed) > 0; }

  /// A call returns to the program before its operation has completed.
  void note_departure() {
    if (exists() && on_departure) [[unlikely]]
      on_departure();
  }

  std::function<void()> on_departure;

private:
  static constexpr auto relaxed = std::memory_order_relaxed;

  std::atomic<unsigned> count_ = 0;
};

}  // namespace troupe
