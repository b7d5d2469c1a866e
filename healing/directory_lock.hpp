// Keeps a second job out of a checkpoint directory. One rank takes the lock alone, and then all ranks share
// it. The kernel drops it when the last is gone.
#pragma once

#include <filesystem>

#include "actors/rank/communicator.hpp"
#include "os/io/descriptor.hpp"

namespace troupe::healing {

class directory_lock {
public:
  explicit directory_lock(const std::filesystem::path& directory) : path_(directory / ".troupe-lock") {}

  /// Collective, in each attempt. Fails if another job has the lock. Does nothing if the file system has no
  /// locks, or if the lock file cannot be made: the first checkpoint will report why.
  /// `job` is left in the file. After a rollback the lock is still that job's, even if a lost host holds it.
  void acquire(communicator& active, std::uint32_t job, bool has_gone_back);
  /// Leaves no file.
  void release();

private:
  /// False if another job has it.
  bool try_lock(short kind);
  bool await_exclusive_lock();
  [[nodiscard]] bool is_held_by(std::uint32_t job) const;

  std::filesystem::path path_;
  os::descriptor file_;
};

}  // namespace troupe::healing
