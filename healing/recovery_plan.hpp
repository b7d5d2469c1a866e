// Decides which ranks hold copies of each checkpoint part, and which checkpoint a job goes back to. Every
// rank computes the same plan from the same labels. Nothing here communicates.
#pragma once

#include "healing/checkpoint_part.hpp"
#include "model/identity.hpp"

namespace troupe::healing {

/// For each rank, the ranks that hold its part of a checkpoint: itself, and then the holders of its copies.
/// These are all on different hosts, since a part outlives its holder and is lost only with a host.
using holder_table = std::vector<std::vector<int>>;
holder_table choose_holders(std::span<const process_id> processes, int copies);

struct delivery {
  int part, from, to;
};

struct recovery_plan {
  /// The newest checkpoint of which every part is held, or the number 0. Its `rank` means nothing.
  part_label checkpoint{};
  /// Gives each part to all its holders. A checkpoint of another size has one for each: see `heir_of`.
  std::vector<delivery> deliveries;
  /// If there is no whole checkpoint, although one was committed: the parts that are missing.
  std::vector<int> lost;
};

/// The rank that reads a part which a job of another size has left.
constexpr int heir_of(int part, int ranks) { return part % ranks; }

/// `held` has the labels of the parts at each rank.
recovery_plan plan_recovery(const std::vector<std::vector<part_label>>& held, const holder_table& holders,
                            bool was_any_committed);

}  // namespace troupe::healing
