// Brings a checkpoint to ranks that divide their work in another way than those that took it. Both functions
// are collective.
#pragma once

#include "actors/rank/communicator.hpp"
#include "healing/checkpoint_part.hpp"

namespace troupe::healing {

/// The regions of this rank's part, in place of the `inherited` parts of a job of `old_size` ranks. They
/// point into those parts, and into `room`. Fails at all ranks if some data cannot be divided anew.
std::vector<region> regions_for_new_size(communicator& ranks,
                                         const std::vector<const checkpoint_part*>& inherited, int old_size,
                                         checkpoint_part& room);

/// Fills `wanted` from the ranks' pieces of that array. It is left alone if the checkpoint has no such name.
void restore_block(communicator& ranks, const std::vector<region>& own_pieces, const region& wanted);

}  // namespace troupe::healing
