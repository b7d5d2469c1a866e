// Saves the stopped ranks of a host, away from the supervisor's event loop.
#pragma once

#include <list>

#include "actors/supervisor/node/checkpoints/image_store.hpp"
#include "images/capture/process_capture.hpp"
#include "images/files/file_tracker.hpp"
#include "os/io/worker_thread.hpp"
#include "os/process/process.hpp"

namespace troupe::supervisor {

class capture_run {
public:
  /// Each may destroy the run.
  struct callbacks {
    /// The ranks may go on.
    std::function<void()> on_captured;
    std::function<void(std::uint64_t bytes)> on_stored;
    std::function<void(protocol::step_failed)> on_failed;
  };

  capture_run(os::event_loop& loop, protocol::attempt_number attempt,
              std::vector<images::stopped_process> ranks, const shm::segment& memory,
              std::shared_ptr<image_store> store, std::set<std::string> written_files,
              std::shared_ptr<images::file_history> history, callbacks owner);

private:
  struct shared_state;

  void save_private_memory(bool must_ranks_wait);
  /// False if the work has failed, which is then reported.
  template <class Result>
  bool has_succeeded(std::future<Result>& outcome, Result& result);

  os::event_loop& loop_;
  std::shared_ptr<shared_state> shared_;
  callbacks owner_;
  std::list<os::worker_thread> workers_;
  std::size_t unsaved_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace troupe::supervisor
