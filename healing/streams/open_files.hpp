// The files that a rank has open for writing when it enters troupe_heal. Its image has them as they were
// then. Each checkpoint notes how far they have come, and a recovery takes them back to there.
#pragma once

#include <functional>
#include <string>

#include "actors/rank/communicator.hpp"

namespace troupe::io {
class file;
}

namespace troupe::healing {

class open_files {
public:
  /// `mpi_files` lists those that are open at the time, in the order of their handles.
  open_files(communicator& ranks, std::function<std::vector<io::file*>()> mpi_files);

  // One of these four starts each attempt. They are collective.

  void stay() { begin_attempt(); }
  void go_back_to_entry();
  /// With `may_have_lost_content`, it tells the user of files that are shorter than they were.
  void go_back(std::string_view positions, bool may_have_lost_content);
  /// For a checkpoint from the directory, which has no positions. What the files have is kept.
  void go_to_ends();

  /// The streams' buffers must be empty.
  void write_through_all() const;
  /// Once all ranks have done so.
  [[nodiscard]] std::string note_positions() const;

private:
  struct entry_file {
    int descriptor;
    std::string path;
    std::uint64_t size_on_entry;
    std::uint64_t inode;  ///< in this attempt
  };

  static bool is_open(const entry_file& file);
  /// Tells whether any rank has files.
  bool begin_attempt();

  communicator& ranks_;
  std::function<std::vector<io::file*>()> mpi_files_;
  std::vector<entry_file> files_;
  bool has_any_rank_files_ = false;
};

}  // namespace troupe::healing
