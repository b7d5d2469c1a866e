// Reduce, reduce-scatter and the scans.
#include "actors/collective/algorithms/algorithms.hpp"
#include "actors/collective/algorithms/levels.hpp"
#include "actors/collective/algorithms/on_board.hpp"
#include "actors/collective/algorithms/tree.hpp"

namespace troupe::algorithm {
namespace {

/// Takes a child's operand into `theirs`, and combines the two.
routine add_child(const team& members, int child, const buffer& in, const buffer& theirs, const buffer& sum,
                  const reduction& op) {
  // What the child copied would be in the child's cache, and have to move again.
  const copied_by copier = in.size() <= cached_slice ? copied_by::receiver : copied_by::both;
  members.receive_last(members.ahead(child), theirs, copier);
  return members.finish_with([in, theirs, sum, &op] { op.combine(in, theirs, sum); });
}

/// The tree keeps the order of the ranks only from rank 0, which then hands the result to the root.
routine tree_reduce(team members, tree place, buffer in, buffer out, const reduction& op, int top, int root) {
  const bool ends_here = place.is_root() && top == root;
  const scratch partial(ends_here ? 0 : in.count, *in.type);
  const buffer sum = ends_here ? out : partial.view();
  scratch temporary;
  for (int child = 1; child < place.extent(); child = place.child_after(child)) {
    const bool fits_in_result = has_room(op, in, sum);
    if (!fits_in_result && temporary.view().count == 0) temporary = scratch_like(in);
    co_await add_child(members, child, in, fits_in_result ? sum : temporary.view(), sum, op);
    in = sum;
  }
  if (ends_here) {
    copy(in, out);
    co_return;
  }
  co_await members.give(place.is_root() ? root : place.parent(), in);
  if (members.rank() == root) co_await members.take(top, out);
}

routine reduce_scatter_gather(team members, buffer in, buffer out, const reduction& op, int root) {
  const blocks given = blocks::shares_of(in, members.size());
  const bool is_root = members.rank() == root;
  const blocks result = is_root ? blocks::shares_of(out, members.size()) : blocks();
  const scratch temporary(is_root ? 0 : given[members.rank()].count, *in.type);
  const buffer own = is_root ? result[root] : temporary.view();
  co_await reduce_scatter(members, given, own, op);
  co_await gather(members, own, result, root, false);
}

routine hierarchical_reduce(team members, buffer in, buffer out, const reduction& op, int root) {
  const levels level(members, root);
  const bool is_root = members.rank() == root;
  const scratch temporary(level.is_leader() && !is_root ? in.count : 0, *in.type);
  const buffer sum = is_root ? out : temporary.view();
  co_await reduce(level.group, in, sum, op, level.leader);
  if (level.is_leader()) co_await reduce(level.leaders, sum, sum, op, level.root);
}

/// Scatters a vector that rank 0 holds, cut like `parts`.
routine scatter_like(team members, buffer whole, blocks parts, buffer out) {
  std::vector<buffer> cuts;
  for (std::int64_t first = 0; members.rank() == 0 && std::ssize(cuts) < members.size();
       first += cuts.back().count)
    cuts.push_back(whole.items(first, parts[static_cast<int>(cuts.size())].count));
  co_await scatter(members, blocks::listed(cuts), out, 0, false);
}

/// Pairwise exchange. Operands come from the ranks below, nearest first, and then from the top down, so
/// each goes on the left of one of two sums. A commutative operation needs only the first.
routine pairwise_reduce_scatter(team members, blocks in, buffer out, const reduction& op) {
  const int self = members.rank();
  const scratch theirs = scratch_like(out), above(op.is_commutative() ? 0 : out.count, *out.type);
  buffer below = in[self];
  for (int first = 1; first < members.size(); first += batch_size) {
    const int end = std::min(first + batch_size, members.size());
    for (int step = first; step < end; ++step) {
      if (in[members.ahead(step)].size() > 0) members.send(members.ahead(step), in[members.ahead(step)]);
    }
    for (int step = first; step < end && out.size() > 0; ++step) {
      const bool is_apart = step > self && !op.is_commutative(), opens_sum = is_apart && step == self + 1;
      members.receive_last(members.behind(step), opens_sum ? above.view() : theirs.view(),
                           copied_by::receiver);
      co_await members.received();
      if (!is_apart) {
        op.combine(theirs.view(), below, out);
        below = out;
      } else if (!opens_sum) {
        op.apply(theirs.view(), above.view());
      }
    }
    co_await members.settled();
  }
  if (above.view().size() == 0 || self == members.size() - 1) {
    copy(below, out);
  } else {
    op.combine(below, above.view(), out);
  }
}

routine reduce_scatter_through_root(team members, buffer in, blocks parts, buffer out, const reduction& op) {
  const scratch sum(members.rank() == 0 ? in.count : 0, *in.type);
  co_await reduce(members, in, sum.view(), op, 0);
  co_await scatter_like(members, sum.view(), parts, out);
}

routine reduce_scatter_in_place(team members, blocks parts, buffer out, const reduction& op) {
  const scratch own = scratch_like(out);
  co_await reduce_scatter(members, parts, own.view(), op);
  copy(own.view(), out);
}

}  // namespace

routine reduce(const team& members, const buffer& in, const buffer& out, const reduction& op, int root) {
  switch (select<reduce_algorithm>(members, in.size(), facts_of(members, op))) {
    case reduce_algorithm::hierarchical: return hierarchical_reduce(members, in, out, op, root);
    case reduce_algorithm::reduce_scatter_gather: return reduce_scatter_gather(members, in, out, op, root);
    case reduce_algorithm::linear: return reduce_in_tree(members, in, out, op, root, tree_shape::flat);
    default: return reduce_in_tree(members, in, out, op, root, tree_shape::binomial);
  }
}

routine reduce_in_tree(const team& members, const buffer& in, const buffer& out, const reduction& op,
                       int root, tree_shape shape) {
  const int top = op.is_commutative() ? root : 0;
  const tree place(members, top, shape);
  // Where one transfer is all that a member does, it needs no coroutine.
  if (place.is_leaf() && members.rank() != root) return give(members, place.parent(), in);
  if (place.extent() == 2 && members.rank() == root && top == root && has_room(op, in, out))
    return add_child(members, 1, in, out, out, op);
  return tree_reduce(members, place, in, out, op, top, root);
}

routine reduce_scatter(const team& members, const blocks& in, const buffer& out, const reduction& op) {
  if (members.is_board_due())
    return after_opening_board(members,
                               [=, &op](const team& same) { return reduce_scatter(same, in, out, op); });
  const std::optional<basic_op> basic = op.basic();
  return basic && (members.known_facts() & has_board) != 0
             ? on_board::reduce_scatter(members, in, out, *basic)
             : pairwise_reduce_scatter(members, in, out, op);
}

routine reduce_scatter_whole(const team& members, const buffer& in, const blocks& parts, const buffer& out,
                             const reduction& op) {
  if (select<reduce_scatter_algorithm>(members, in.size(), facts_of(members, op)) ==
      reduce_scatter_algorithm::through_root)
    return reduce_scatter_through_root(members, in, parts, out, op);
  return in.base == out.base ? reduce_scatter_in_place(members, parts, out, op)
                             : reduce_scatter(members, parts, out, op);
}

/// Hillis and Steele's: after each round a member holds the sum of twice as many, ending with itself.
routine scan(team members, buffer in, buffer out, const reduction& op) {
  const scratch theirs = scratch_like(out);
  for (int distance = 1; distance < members.size(); distance *= 2) {
    if (members.rank() + distance < members.size()) members.send(members.rank() + distance, in);
    if (members.rank() < distance) continue;
    co_await members.take(members.rank() - distance, theirs.view());
    op.combine(theirs.view(), in, out);
    in = out;
  }
  copy(in, out);
  co_await members.settled();
}

/// The same, with a second sum that leaves the member's own operand out.
routine exclusive_scan(team members, buffer in, buffer out, const reduction& op) {
  const scratch theirs = scratch_like(in), inclusive = scratch_like(in);
  for (int distance = 1; distance < members.size(); distance *= 2) {
    if (members.rank() + distance < members.size()) members.send(members.rank() + distance, in);
    if (members.rank() < distance) continue;
    co_await members.take(members.rank() - distance, theirs.view());
    if (members.rank() + 2 * distance < members.size()) {
      op.combine(theirs.view(), in, inclusive.view());
      in = inclusive.view();
    }
    if (distance == 1) {
      copy(theirs.view(), out);
    } else {
      op.apply(theirs.view(), out);
    }
  }
  co_await members.settled();
}

routine across::contribute(team everyone, buffer in, const reduction& op, int root) {
  const team local = everyone.local(), remote = everyone.remote();
  const scratch sum(local.rank() == 0 ? in.count : 0, *in.type);
  co_await reduce(local, in, sum.view(), op, 0);
  if (local.rank() == 0) co_await remote.give(root, sum.view());
}

routine across::reduce_scatter(team everyone, buffer in, blocks parts, buffer out, const reduction& op) {
  const team local = everyone.local(), remote = everyone.remote();
  const scratch ours(local.rank() == 0 ? in.count : 0, *in.type), theirs = scratch_like(ours.view());
  co_await reduce(local, in, ours.view(), op, 0);
  if (local.rank() == 0) co_await remote.exchange(0, ours.view(), 0, theirs.view());
  co_await scatter_like(local, theirs.view(), parts, out);
}

}  // namespace troupe::algorithm
