// The log of a detached job's supervisor, in the directory that all hosts share. That directory also decides
// who leads. Each supervisor has an epoch, which it wins by creating a file. It then seals the logs of all
// earlier epochs, and only then reads them. A supervisor looks for its seal after each write. So a record
// counts for its writer only if every later supervisor reads it, however slow either of them is.
#pragma once

#include <optional>

#include "failover/election.hpp"
#include "failover/replicated_state.hpp"

namespace troupe::failover {

/// Its functions wait for a file system, and throw std::runtime_error.
class log_files {
public:
  /// 0 if there is none.
  virtual epoch_number latest_epoch() = 0;
  /// False if another has done so.
  virtual bool create(epoch_number epoch) = 0;
  virtual void seal(epoch_number epoch) = 0;
  /// This and `write` are for the epoch that the caller has created.
  virtual bool is_sealed() = 0;
  /// Each epoch has two halves, which are filled in turn. The bytes are durable on return.
  virtual void write(int half, std::uint64_t offset, std::string_view bytes) = 0;
  virtual std::string read(epoch_number epoch, int half) = 0;
  /// Frees its content. Its number stays taken.
  virtual void discard(epoch_number epoch) = 0;
  /// Durable on return.
  virtual void carry_out(const std::vector<file_write>& writes) = 0;
  virtual bool has_job_ended() = 0;

protected:
  ~log_files() = default;
};

class state_log {
public:
  /// `room` is how much may follow a snapshot before the next is written, unless that is larger.
  explicit state_log(log_files& files, std::uint64_t room = 1 << 20) : files_(files), room_(room) {}

  /// For mpiexec, in a directory that it has just made.
  void start();
  /// If the verdict is to lead, the earlier supervisors can commit no more, and `state` has all that they
  /// have.
  verdict take_over(const candidacy& own);
  /// False if another supervisor has taken over. The record may count all the same.
  bool commit(log_record record);

  [[nodiscard]] epoch_number epoch() const { return epoch_; }
  [[nodiscard]] const log_record& state() const { return state_; }

private:
  struct recovered {
    epoch_number epoch;
    log_record state;
  };

  /// From the latest of the epochs up to that one that has any record.
  std::optional<recovered> recover(epoch_number latest);
  void append(const log_record& record);
  void write_snapshot();

  log_files& files_;
  std::uint64_t room_;
  epoch_number epoch_ = 0;
  log_record state_;
  std::uint64_t sequence_ = 0, size_ = 0, snapshot_size_ = 0;
  int half_ = 1;
};

}  // namespace troupe::failover
