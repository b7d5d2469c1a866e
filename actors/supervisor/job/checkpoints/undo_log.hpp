// The old state of all files that the job has changed since its latest checkpoint. The job supervisor keeps
// it, so it outlives any host, and it gives the changes of all hosts to a shared file one order.
//
// There is a file for each epoch. An entry is its size, its checksum, and a host's name with its records.
//
// Each supervisor of a detached job has files of its own, since one that was frozen may still append after it
// has been replaced. Hosts have sent such an entry to the next one too, so it is only a duplicate.
#pragma once

#include <map>
#include <tuple>

#include "actors/supervisor/job/checkpoints/healing_state.hpp"

namespace troupe::supervisor {

/// Its functions wait for a file system, and throw std::runtime_error.
class undo_log {
public:
  /// Opens the logs that `directory` has, from that epoch on. If it is empty, the files have no names.
  /// `takeovers` is how many supervisors the job has had before this one.
  undo_log(std::string directory, protocol::attempt_number first_epoch, std::uint32_t takeovers = 0);

  void append(const std::string& host, const protocol::files_changing& changes);
  void drop_before(protocol::attempt_number epoch);

  void begin_undo();
  /// First come the checks that the files can be put back, and then the records from the latest on.
  std::optional<undo_step> next_undo_step();

private:
  struct file_key {
    protocol::attempt_number epoch = 0;
    std::uint32_t takeovers = 0;  ///< before its writer

    bool operator<(const file_key& other) const {
      return std::tie(epoch, takeovers) < std::tie(other.epoch, other.takeovers);
    }
  };

  struct entry_place {
    protocol::attempt_number epoch;
    int file;
    std::uint64_t offset;
  };

  struct epoch_file {
    os::descriptor file;
    std::vector<std::uint64_t> entries;  ///< where each starts
    std::uint64_t size = 0;
  };

  void find_entries(epoch_file& log);
  void add_parents(undo_step& step) const;
  [[nodiscard]] std::string path_of(file_key key) const;

  std::string directory_;
  protocol::attempt_number first_epoch_;
  std::uint32_t takeovers_;
  std::map<file_key, epoch_file> files_;
  std::vector<undo_step> checks_;
  std::vector<entry_place> not_undone_;
  /// For each path, the index in `not_undone_` of the first entry that has it.
  std::map<std::string, std::size_t> first_entries_;
};

}  // namespace troupe::supervisor
