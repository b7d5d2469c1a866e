// Restart from disk: finds the newest checkpoint in a directory of which every file is there and undamaged.
#pragma once

#include "actors/rank/communicator.hpp"
#include "healing/checkpoint_files.hpp"

namespace troupe::healing {

struct stored_checkpoint {
  std::uint64_t number = 0;  ///< 0 if there is nothing to resume
  int ranks = 0;             ///< of the job that took it
  /// The caller's own, or those that it inherits from a job of another size.
  std::vector<checkpoint_part> parts;
};

/// Collective. Prints each file that it refuses. Fails rather than let the job start afresh over existing
/// files, or resume from those of another command than `owner`. Without an `owner`, any command's will do.
stored_checkpoint find_whole_checkpoint(communicator& ranks, const checkpoint_files& files,
                                        const std::optional<command_line>& owner);

}  // namespace troupe::healing
