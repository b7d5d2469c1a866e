// Finds the newest checkpoint in a directory of which every rank has a sound part.
#pragma once

#include "actors/healing/archive.hpp"
#include "actors/rank/communicator.hpp"

namespace troupe::healing {

/// Collective. Gives its number, with the caller's part, or 0 if there is none. Tells the user of each file
/// that it refuses, and fails if it has refused some and found none: starting afresh would overwrite them.
std::uint64_t find_whole_checkpoint(communicator& seats, const archive& files, snapshot& part);

}  // namespace troupe::healing
