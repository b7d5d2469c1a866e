// Keeps the undo log and the checkpoint directory on a thread of their own, so that heartbeats never wait for
// a file system.
#pragma once

#include "actors/supervisor/job/checkpoints/checkpoint_directory.hpp"
#include "actors/supervisor/job/checkpoints/undo_log.hpp"
#include "os/io/worker_thread.hpp"

namespace troupe::supervisor {

class threaded_storage final : public checkpoint_storage {
public:
  /// `directory` may be null.
  threaded_storage(os::event_loop& loop, std::shared_ptr<checkpoint_directory> directory,
                   std::function<void(const std::string&)> on_failure, std::function<void()> on_idle);

  /// For a detached job. Without a directory the log is in `folder`, where the next supervisor finds it.
  /// Nothing is removed before `when_safe` calls back, since that supervisor might still need it.
  void outlive_supervisor(const std::string& folder, protocol::attempt_number first_epoch,
                          std::uint32_t takeovers, std::function<void(std::function<void()>)> when_safe);

  [[nodiscard]] bool idle() const { return worker_.idle(); }
  /// NFS cannot remove a folder with a file that is still open.
  void close_log() { log_ = std::make_shared<undo_log>("", 0); }

  void log(std::string host, protocol::files_changing changes, std::function<void()> then) override;
  void commit(checkpoint_record whole, std::function<void()> then) override;
  void drop_abandoned(protocol::attempt_number latest_attempt) override;
  void drop_all() override;
  void begin_undo() override;
  void next_undo_step(std::function<void(std::optional<undo_step>)> then) override;

private:
  template <class Work, class Then>
  void run(const char* subject, Work work, Then then);

  std::shared_ptr<checkpoint_directory> directory_;
  std::shared_ptr<undo_log> log_;
  std::function<void(const std::string&)> on_failure_;
  std::function<void()> on_idle_;
  std::function<void(std::function<void()>)> when_safe_ = [](const std::function<void()>& action) {
    action();
  };
  os::worker_thread worker_;
};

}  // namespace troupe::supervisor
