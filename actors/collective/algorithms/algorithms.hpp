// The collective operations on a team. Each picks its algorithm from the table in selection.hpp, so results
// repeat from run to run.
//
// An operation may begin as soon as it is called, so await its routine at once. To work in place, pass the
// same memory as input and as output.
#pragma once

#include "actors/collective/algorithms/blocks.hpp"
#include "actors/collective/algorithms/selection.hpp"
#include "actors/collective/algorithms/tree.hpp"
#include "actors/collective/team.hpp"
#include "model/reduction/reduction.hpp"
#include "model/topology.hpp"

namespace troupe::algorithm {

/// Whether another member's operand can be received straight into the result buffer.
inline bool has_room(const reduction& op, const buffer& mine, const buffer& out) {
  return mine.base != out.base && op.basic();
}

template <class Steps>
routine in_many_batches(team members, int count, Steps begin) {
  for (int first = 0; first < count; first += batch_size) {
    begin(members, first, std::min(first + batch_size, count));
    co_await members.settled();
  }
}

/// Calls `begin(members, first, end)` to start the transfers of each batch of steps, once the previous batch
/// has completed.
template <class Steps>
routine in_batches(const team& members, int count, Steps begin) {
  if (count > batch_size) return in_many_batches(members, count, begin);
  begin(members, 0, count);
  return members.finish();
}

/// A single send or receive, as a routine.
routine give(const team& members, int to, const buffer& data);
routine take(const team& members, int from, const buffer& data, copied_by copier = copied_by::both);

routine barrier(const team& members);
routine broadcast(const team& members, const buffer& data, int root);

/// `all` matters only at the root. `is_uniform` says that every member knows all blocks to be of one size.
routine gather(const team& members, const buffer& own, const blocks& all, int root, bool is_uniform);
routine scatter(const team& members, const blocks& all, const buffer& own, int root, bool is_uniform);
/// The root's side of a linear gather and a linear scatter, for any team. The gather skips the member
/// `except`. The scatter copies the caller's block to `own`, if that is given.
routine linear_gather(const team& members, const blocks& all, int except = -1);
routine linear_scatter(const team& members, const blocks& all, const std::optional<buffer>& own = {});

routine allgather(const team& members, const buffer& own, const blocks& all);
routine alltoall(const team& members, const blocks& out, const blocks& in);
routine alltoall_in_place(team members, blocks data);
/// A block to and from each of the neighbours, which must outlive the routine.
routine neighbour_alltoall(team members, const neighbourhood& neighbours, bool is_grid, blocks out,
                           blocks in);

/// Operands are combined in the order of the ranks, unless the operation is commutative.
routine reduce(const team& members, const buffer& in, const buffer& out, const reduction& op, int root);
/// Up a tree. A flat one combines the operands from the root on, around the ring.
routine reduce_in_tree(const team& members, const buffer& in, const buffer& out, const reduction& op,
                       int root, tree_shape shape);
routine allreduce(const team& members, const buffer& in, const buffer& out, const reduction& op);
/// `out` is the caller's own block of `in`, or apart from all of them.
routine reduce_scatter(const team& members, const blocks& in, const buffer& out, const reduction& op);
/// `in` is the whole of the `parts`, and `out` may overlap it.
routine reduce_scatter_whole(const team& members, const buffer& in, const blocks& parts, const buffer& out,
                             const reduction& op);
routine scan(team members, buffer in, buffer out, const reduction& op);
routine exclusive_scan(team members, buffer in, buffer out, const reduction& op);

/// Between the two groups of an intercommunicator. Each takes the team of everyone.
namespace across {

/// The halves of a broadcast and a reduction in the group that does not hold the root.
routine receive_broadcast(team everyone, buffer data, int root);
routine contribute(team everyone, buffer in, const reduction& op, int root);

routine allgather(team everyone, buffer own, blocks all);
routine alltoall(const team& everyone, const blocks& out, const blocks& in);
routine allreduce(team everyone, buffer in, buffer out, const reduction& op);
routine reduce_scatter(team everyone, buffer in, blocks parts, buffer out, const reduction& op);

}  // namespace across
}  // namespace troupe::algorithm
