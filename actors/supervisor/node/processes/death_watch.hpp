// Learns of a rank's death before the kernel has taken its memory apart, which takes about 0.15 s for each
// GiB and comes before a pidfd tells. The rank holds a robust mutex, which the kernel releases first.
#pragma once

#include <memory>
#include <optional>

#include "os/io/event_loop.hpp"
#include "os/memory/mapping.hpp"
#include "os/process/exit_status.hpp"

namespace troupe::supervisor {

class death_watch {
public:
  /// Calls `on_death` once no thread of the process will ever run again. It may also never be called.
  death_watch(os::event_loop& loop, pid_t pid, os::mapping page,
              std::function<void(os::exit_status)> on_death);

  /// Whether it may still touch the page.
  [[nodiscard]] bool is_running() const;

private:
  struct shared_state;

  std::shared_ptr<shared_state> shared_;
  std::optional<os::watch> on_news_;
};

}  // namespace troupe::supervisor
