// Allreduce. Each item of the result is either worked out once, or in the same order by all, so that
// every member gets the same bits.
#include <bit>

#include "actors/collective/algorithms/algorithms.hpp"
#include "actors/collective/algorithms/levels.hpp"
#include "actors/collective/algorithms/on_board.hpp"

namespace troupe::algorithm {
namespace {

/// The largest power of two of a team's members. Of the first ranks, each odd one stands in for the one
/// before.
class hypercube {
public:
  hypercube(const team& members, bool halves)
      : members(members),
        halves(halves),
        size(static_cast<int>(std::bit_floor(static_cast<unsigned>(members.size())))),
        pairs_(members.size() - size),
        corner_(is_paired() ? members.rank() / 2 : members.rank() - pairs_) {}

  [[nodiscard]] bool is_paired() const { return members.rank() < 2 * pairs_; }
  [[nodiscard]] bool is_upper(int bit) const { return (corner_ & bit) != 0; }
  [[nodiscard]] int partner(int bit) const {
    const int other = corner_ ^ bit;
    return other < pairs_ ? 2 * other + 1 : other + pairs_;
  }

  team members;
  /// Whether partners share the work on a long vector.
  bool halves;
  int size;

private:
  int pairs_, corner_;
};

/// Overwrites `theirs`. It never swaps the operands, as a user's commutative operation may round differently
/// then.
void merge(const reduction& op, const buffer& mine, const buffer& theirs, bool is_upper, const buffer& out) {
  if (is_upper) return op.combine(theirs, mine, out);
  if (op.basic()) return op.combine(mine, theirs, out);
  op.apply(mine, theirs);
  copy(theirs, out);
}

/// Swaps operands with the partner, and combines the two.
routine doubling_step(const hypercube& cube, int bit, const buffer& mine, const buffer& theirs,
                      const buffer& out, const reduction& op) {
  cube.members.swap(cube.partner(bit), mine, theirs);
  return cube.members.finish_with(
      [mine, theirs, out, &op, is_upper = cube.is_upper(bit)] { merge(op, mine, theirs, is_upper, out); });
}

routine doubling_with_temporary(hypercube cube, int bit, buffer mine, buffer out, const reduction& op) {
  const scratch theirs = scratch_like(out);
  for (; bit < cube.size; bit *= 2) {
    co_await doubling_step(cube, bit, mine, theirs.view(), out, op);
    mine = out;
  }
}

routine recursive_doubling(const hypercube& cube, int bit, const buffer& mine, const buffer& out,
                           const reduction& op) {
  if (2 * bit == cube.size && has_room(op, mine, out)) return doubling_step(cube, bit, mine, out, out, op);
  return doubling_with_temporary(cube, bit, mine, out, op);
}

routine butterfly(const hypercube& cube, int bit, const buffer& mine, const buffer& out, const reduction& op);

/// One level of Rabenseifner's: partners take half of the vector each, and swap the finished halves.
routine recursive_halving(hypercube cube, int bit, buffer mine, buffer out, const reduction& op) {
  const blocks given = blocks::shares_of(mine, 2), result = blocks::shares_of(out, 2);
  const int partner = cube.partner(bit), kept = cube.is_upper(bit) ? 1 : 0;
  {
    const bool fits_in_result = has_room(op, mine, out);
    const scratch temporary(fits_in_result ? 0 : result[kept].count, *out.type);
    const buffer theirs = fits_in_result ? result[kept] : temporary.view();
    cube.members.swap(partner, given[1 - kept], theirs);
    co_await cube.members.received();
    merge(op, given[kept], theirs, cube.is_upper(bit), result[kept]);
    co_await cube.members.settled();
  }
  co_await butterfly(cube, 2 * bit, result[kept], result[kept], op);
  cube.members.swap(partner, result[kept], result[1 - kept]);
  co_await cube.members.settled();
}

/// The last dimension, within a host, a slice at a time so that each is combined while it is in the cache.
/// Halving moves as many bytes here as doubling, and writes to memory that the partner has just read. It pays
/// only where it spares reads of main memory.
routine last_step_in_slices(hypercube cube, int bit, buffer mine, buffer out, const reduction& op) {
  const bool halves = out.size() > largest_cached_vector;
  const std::size_t slice_size = halves ? 2 * cached_slice : cached_slice;
  const auto count = static_cast<int>(std::min<std::int64_t>(out.count, (out.size() - 1) / slice_size + 1));
  const blocks given = blocks::shares_of(mine, count), result = blocks::shares_of(out, count);
  const auto step = [&](const buffer& from, const buffer& to) {
    return halves ? recursive_halving(cube, bit, from, to, op) : recursive_doubling(cube, bit, from, to, op);
  };
  for (int slice = 0; slice < count; ++slice) co_await step(given[slice], result[slice]);
}

/// Reduces along the dimensions from `bit` on.
routine butterfly(const hypercube& cube, int bit, const buffer& mine, const buffer& out,
                  const reduction& op) {
  if (bit == cube.size) return {};
  const std::size_t size = out.size();
  if (!cube.halves || size < shortest_halved || out.count == 1)
    return recursive_doubling(cube, bit, mine, out, op);
  // The halves of the shortest long vector are still short messages.
  if (size > shortest_halved && 2 * bit == cube.size && op.basic() &&
      cube.members.shares_host_with(cube.partner(bit)))
    return last_step_in_slices(cube, bit, mine, out, op);
  return recursive_halving(cube, bit, mine, out, op);
}

routine paired_butterfly(hypercube cube, buffer in, buffer out, const reduction& op) {
  const team& members = cube.members;
  const int partner = members.rank() ^ 1;
  if (members.rank() < partner) {
    co_await members.give(partner, in);
    co_await members.take(partner, out);
    co_return;
  }
  {
    const scratch theirs = scratch_like(out);
    co_await members.take(partner, theirs.view());
    op.combine(theirs.view(), in, out);
  }
  co_await butterfly(cube, 1, out, out, op);
  co_await members.give(partner, out);
}

routine reduce_broadcast(team members, buffer in, buffer out, const reduction& op) {
  co_await reduce_in_tree(members, in, out, op, 0, tree_shape::flat);
  co_await broadcast(members, out, 0);
}

routine reduce_scatter_allgather(team members, buffer in, buffer out, const reduction& op) {
  const blocks result = blocks::shares_of(out, members.size());
  co_await reduce_scatter(members, blocks::shares_of(in, members.size()), result[members.rank()], op);
  co_await allgather(members, result[members.rank()], result);
}

routine hierarchical_allreduce(team members, buffer in, buffer out, const reduction& op) {
  const levels level(members);
  co_await reduce(level.group, in, out, op, 0);
  if (level.is_leader()) co_await allreduce(level.leaders, out, out, op);
  co_await broadcast(level.group, out, 0);
}

}  // namespace

routine allreduce(const team& members, const buffer& in, const buffer& out, const reduction& op) {
  if (members.size() == 1) {
    copy(in, out);
    return {};
  }
  if (members.is_board_due())
    return after_opening_board(members, [=, &op](const team& same) { return allreduce(same, in, out, op); });
  const auto chosen = select<allreduce_algorithm>(members, out.size(), facts_of(members, op));
  if (chosen == allreduce_algorithm::hierarchical) return hierarchical_allreduce(members, in, out, op);
  if (chosen == allreduce_algorithm::reduce_scatter_allgather)
    return reduce_scatter_allgather(members, in, out, op);
  if (chosen == allreduce_algorithm::linear) {
    // On the board every member reads every vector.
    const std::optional<basic_op> basic = op.basic();
    return basic && (members.known_facts() & has_board) != 0 &&
                   out.size() * members.size() <= board::largest_post
               ? on_board::allreduce(members, in, out, *basic)
               : reduce_broadcast(members, in, out, op);
  }
  const hypercube cube(members, chosen == allreduce_algorithm::recursive_halving);
  return cube.is_paired() ? paired_butterfly(cube, in, out, op) : butterfly(cube, 1, in, out, op);
}

routine across::allreduce(team everyone, buffer in, buffer out, const reduction& op) {
  const team local = everyone.local(), remote = everyone.remote();
  const scratch ours(local.rank() == 0 ? in.count : 0, *in.type);
  co_await reduce(local, in, ours.view(), op, 0);
  if (local.rank() == 0) co_await remote.exchange(0, ours.view(), 0, out);
  co_await broadcast(local, out, 0);
}

}  // namespace troupe::algorithm
