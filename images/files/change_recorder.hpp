// Reads what a file is like just before a job changes it. Each part is read once between two checkpoints, and
// a file that only grows costs one record.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "protocol/messages/file_changes.hpp"

namespace troupe::images {

class change_recorder {
public:
  static constexpr std::uint64_t block_size = 64 << 10;

  /// `store` returns once the records are safe. `shared_disk` is one that all hosts are known to have.
  explicit change_recorder(std::function<void(std::vector<protocol::file_record>)> store,
                           std::string shared_disk = "")
      : store_(std::move(store)), shared_disk_(std::move(shared_disk)) {}

  // Paths are absolute, and lead through no symbolic link.
  /// Gives how many of its bytes are older than the checkpoint.
  std::uint64_t before_creation(const std::string& path);
  void before_write(const std::string& path, std::uint64_t offset, std::uint64_t size);
  void before_removal(const std::string& path);
  void before_rename(const std::string& from, const std::string& to);
  void note_unknown(const std::string& path, const std::string& cause);
  /// The change may be made once this returns.
  void flush();

  /// A checkpoint has been taken.
  void forget_all() {
    known_.clear();
    noted_unknown_.clear();
  }

private:
  struct known_file {
    bool is_recorded = false;
    std::string disk;
    std::uint64_t old_size = 0;
    std::set<std::uint64_t> saved_blocks;
  };

  known_file& look_at(const std::string& path);
  void before_move(const std::string& from, const std::string& to, bool can_target_exist);
  void record_parents();

  std::function<void(std::vector<protocol::file_record>)> store_;
  std::string shared_disk_;
  std::map<std::string, known_file> known_;
  std::set<std::string> noted_unknown_;
  std::vector<protocol::file_record> unstored_;
  std::size_t unstored_bytes_ = 0;
};

}  // namespace troupe::images
