// Writes to a descriptor that may block and cannot be made not to, because other processes share it.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "os/event_loop.hpp"

namespace troupe::os {

class background_writer {
public:
  /// Callbacks come from `loop`. `on_broken` gets the errno of the first failure; later text is dropped.
  background_writer(event_loop& loop, int file, std::function<void(int)> on_broken);
  /// Does not wait for a write that is stuck.
  ~background_writer();

  void write(std::string text, std::function<void()> on_written);
  [[nodiscard]] bool idle() const { return callbacks_.empty(); }

private:
  struct shared_state;

  void collect();
  void report(std::size_t written);

  std::shared_ptr<shared_state> shared_;
  std::function<void(int)> on_broken_;
  std::deque<std::function<void()>> callbacks_;
  std::optional<watch> on_progress_;
  timer written_directly_;
};

}  // namespace troupe::os
