// One rank's checkpoints in a directory. docs/healing.md has the format.
#pragma once

#include <filesystem>
#include <vector>

#include "actors/healing/snapshot.hpp"

namespace troupe::healing {

class archive {
public:
  /// A checkpoint is whole if all ranks have a sound file with the same label.
  struct label {
    std::uint64_t number;
    /// Tells apart the attempts that came as far as that number.
    std::uint64_t attempt;

    bool operator==(const label&) const = default;
  };

  archive(std::filesystem::path directory, int rank, int ranks)
      : directory_(std::move(directory)), rank_(rank), ranks_(ranks) {}

  /// The file is on disk on return, or not at all. Fails with the cause.
  void store(label which, const snapshot& part) const;
  /// Fails with the name of the file, and why it is refused.
  label load(std::uint64_t number, snapshot& part) const;
  void remove(std::uint64_t number) const;
  void remove_all() const;

  struct listing {
    std::vector<std::uint64_t> numbers;  ///< ascending
    std::vector<std::string> refusals;   ///< of this rank's files from jobs of other sizes
  };
  [[nodiscard]] listing list() const;

private:
  [[nodiscard]] std::filesystem::path path_of(std::uint64_t number) const;

  std::filesystem::path directory_;
  int rank_, ranks_;
};

}  // namespace troupe::healing
