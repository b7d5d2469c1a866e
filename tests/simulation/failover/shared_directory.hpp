// A model of a detached job's directory, under the shipped `state_log`. Each operation takes time, and its
// caller can die, be stopped or be cut off between any two, or in the middle of a write.
#pragma once

#include "failover/state_log.hpp"
#include "tests/simulation/cluster/fibre.hpp"
#include "tests/simulation/cluster/timeline.hpp"

namespace troupe::simulation {

struct shared_directory {
  struct epoch_files {
    std::array<std::string, 2> halves;
    bool is_sealed = false;
  };

  [[nodiscard]] bool has_status() const { return files.contains(failover::job_file::status); }
  /// Its operations hang until then. If that is `never`, they fail after a while.
  void cut_off(std::uint32_t place, instant until);
  void carry_out(const failover::file_write& write);

  /// The longest that an operation takes without a fault.
  duration latency = 1ms;
  std::function<void(const std::string& where, std::string_view promise)> object;
  std::function<void(failover::job_file, std::string_view)> on_appended;

  /// From epoch 1 on.
  std::deque<epoch_files> epochs;
  std::map<failover::job_file, std::string> files;
  std::map<std::uint32_t, instant> cut_off_until;
  /// The latest that has been told that it leads.
  failover::epoch_number leader = 1;
};

/// A candidate, and if it wins, the thread that writes its log.
class log_writer final : public actor, private failover::log_files {
public:
  log_writer(timeline& time, shared_directory& directory, std::uint32_t place);

  /// These two call back unless the directory fails.
  void stand(failover::candidacy own, std::function<void(failover::verdict)> then);
  void commit(failover::log_record record, action on_stored, action on_refused);
  void kill() { die(); }

  failover::state_log log;

private:
  /// `then` is told whether the work has come to its end.
  void run(action work, std::function<void(bool)> then);
  void resume();
  void wait();

  failover::epoch_number latest_epoch() override;
  bool create(failover::epoch_number epoch) override;
  void seal(failover::epoch_number epoch) override;
  bool is_sealed() override;
  void write(int half, std::uint64_t offset, std::string_view bytes) override;
  std::string read(failover::epoch_number epoch, int half) override;
  void discard(failover::epoch_number epoch) override;
  void carry_out(const std::vector<failover::file_write>& writes) override;
  bool has_job_ended() override;

  shared_directory& directory_;
  shared_directory::epoch_files* own_ = nullptr;
  std::optional<fibre> fibre_;
  std::optional<bool> outcome_;
  std::function<void(bool)> then_;
};

}  // namespace troupe::simulation
