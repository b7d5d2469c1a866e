// The collectives through a team's `board`. They require `has_board`, and the reductions a predefined
// operation. A reduction combines in the same order as its twin that uses messages, so it gives the same bits
// before the team has a board, and in the nonblocking form.
#pragma once

#include "actors/collective/algorithms/blocks.hpp"
#include "actors/collective/team.hpp"
#include "model/reduction/reduction.hpp"

namespace troupe::algorithm {

/// Gives all members a board, or none.
routine open_board(team members);

/// For a collective that finds the team's board due. `again` calls it anew.
template <class Again>
routine after_opening_board(team members, Again again) {
  co_await open_board(members);
  co_await again(members);
}

namespace on_board {

routine barrier(team members);
routine broadcast(team members, buffer data, int root);
routine allgather(team members, buffer own, blocks all);
/// Of equal blocks.
routine alltoall(team members, blocks out, blocks in);
/// In the order of the ranks.
routine allreduce(team members, buffer in, buffer out, basic_op op);
/// From the owner of each block down, around the ring.
routine reduce_scatter(team members, blocks in, buffer out, basic_op op);

}  // namespace on_board
}  // namespace troupe::algorithm
