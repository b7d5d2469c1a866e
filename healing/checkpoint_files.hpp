// Writes, reads and removes one rank's checkpoint files. docs/healing.md has their format.
//
// A file is a draft, with ".new" after its name, until all ranks have written theirs. It becomes a draft
// again before any rank removes its last file. So wherever a job is killed, a file with its final name proves
// that there should be a whole checkpoint.
#pragma once

#include <filesystem>
#include <map>
#include <tuple>
#include <vector>

#include "healing/checkpoint_part.hpp"
#include "healing/command_line.hpp"

namespace troupe::healing {

class checkpoint_files {
public:
  /// A checkpoint is whole if all ranks have an undamaged file with the same id.
  struct checkpoint_id {
    std::uint64_t number;
    /// Tells apart the attempts that came as far as that number.
    std::uint64_t attempt;

    bool operator==(const checkpoint_id&) const = default;
  };

  struct entry {
    std::uint64_t number;
    int ranks, rank;
    bool is_draft = false;

    bool operator==(const entry&) const = default;
    auto operator<=>(const entry& other) const {
      return std::tie(number, ranks, rank, is_draft) <=>
             std::tie(other.number, other.ranks, other.rank, other.is_draft);
    }
  };

  checkpoint_files(std::filesystem::path directory, int rank, int ranks)
      : directory_(std::move(directory)), rank_(rank), ranks_(ranks) {}

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] std::filesystem::path path_of(entry file) const;
  /// One that this rank writes.
  [[nodiscard]] entry own(std::uint64_t number, bool is_draft = false) const {
    return {number, ranks_, rank_, is_draft};
  }

  /// Writes a draft, and syncs it to disk. If that fails, it leaves no draft, and throws the cause.
  void write(checkpoint_id which, const command_line& owner, const checkpoint_part& part) const;
  /// Call it once all ranks have written the checkpoint. Keeps that one and the one before.
  void commit(std::uint64_t number);
  /// Call it if some rank has not written the checkpoint.
  void discard(std::uint64_t number) const { remove(own(number, true)); }
  /// Commits the newest whole checkpoint, or none for 0, and removes what dead ranks and jobs have left.
  /// `its_ranks` is 0 if only one size can have that number.
  void clean_up(std::uint64_t newest_whole, int its_ranks);

  /// Makes drafts of all files. No rank may call `remove_all` before all have.
  void uncommit_all() const;
  void remove_all() const;

  struct origin {
    checkpoint_id which;
    std::optional<command_line> owner;  ///< format 1 has none
  };
  /// Reads and verifies a file. Fails with the name of the file, and why it is refused.
  origin read(entry file, checkpoint_part& part) const;

  struct listing {
    std::vector<entry> files;  ///< ascending
    std::string refusal;       ///< of the directory, if it cannot be read
  };
  /// With those that this rank inherits from jobs of other sizes.
  [[nodiscard]] listing list() const;

private:
  void remove(entry file) const;
  void remove_old_checkpoints();

  std::filesystem::path directory_;
  int rank_, ranks_;
  std::map<std::uint64_t, std::vector<entry>> committed_;  ///< by number
};

}  // namespace troupe::healing
