// Holds up each change that a host's ranks make to a file, until the old state is in the job's undo log. It
// has a thread of its own, since it waits for file systems.
//
// It also fences a host that wakes from a freeze, and may have been declared lost meanwhile. A change is made
// only within a lease of the job supervisor's last answer, counted from the question and by the real clock.
#pragma once

#include <memory>
#include <set>

#include "images/files/inherited_files.hpp"
#include "images/files/local_files.hpp"
#include "os/io/event_loop.hpp"
#include "protocol/messages/checkpoint_messages.hpp"

namespace troupe::images {

/// What a host's ranks have done to files since the job began, as far as it limits where they can be
/// restored.
struct file_history {
  local_files local;
  inherited_files inherited;
};

class file_tracker {
public:
  /// Each call of `send` is to be answered by `on_logged`. `ignored` is the checkpoint directory with a
  /// slash, if any. A host that cannot be declared lost has no `lease`.
  file_tracker(os::event_loop& loop, std::string ignored, std::optional<os::duration> lease,
               std::function<void(protocol::files_changing)> send);

  /// The result tracks the processes that its caller starts from then on. The caller is always the same
  /// thread, and not the loop's.
  [[nodiscard]] std::function<void()> installer() const;
  /// The result waits for the lease, before a change that the supervisor itself makes. Its caller is not the
  /// loop's thread.
  [[nodiscard]] std::function<void()> fence() const;

  void on_logged();
  /// No tracked process may be running.
  void start_epoch(protocol::attempt_number epoch);
  /// The files that have been written since the last call.
  std::set<std::string> take_written();
  [[nodiscard]] std::shared_ptr<file_history> history() const;

private:
  struct shared_state;

  std::shared_ptr<shared_state> shared_;
  os::watch on_records_;
};

}  // namespace troupe::images
