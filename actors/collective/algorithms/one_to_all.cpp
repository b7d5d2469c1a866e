// Barrier, broadcast, gather and scatter.
#include "actors/collective/algorithms/algorithms.hpp"
#include "actors/collective/algorithms/levels.hpp"
#include "actors/collective/algorithms/on_board.hpp"
#include "actors/collective/algorithms/tree.hpp"

namespace troupe::algorithm {
namespace {

routine pass_down(const team& members, const tree& place, const buffer& data) {
  for (int child = place.child_before(place.extent()); child > 1; child = place.child_before(child))
    members.send(members.ahead(child), data);
  if (!place.is_leaf()) members.send_last(members.ahead(1), data);
  return members.finish();
}

routine take_and_pass_down(team members, tree place, buffer data) {
  co_await members.take(place.parent(), data);
  co_await pass_down(members, place, data);
}

routine tree_broadcast(const team& members, const buffer& data, int root, tree_shape shape) {
  const tree place(members, root, shape);
  if (place.is_root()) return pass_down(members, place, data);
  return place.is_leaf() ? take(members, place.parent(), data) : take_and_pass_down(members, place, data);
}

/// Van de Geijn's. It cuts packed bytes, since members may describe them with different types.
routine scatter_allgather_broadcast(team members, buffer data, int root) {
  const scratch packed = scratch_bytes(data.is_dense() ? 0 : data.size());
  const buffer bytes = data.is_dense() ? raw_bytes(data.data(), data.size()) : packed.view();
  const blocks shares = blocks::shares_of(bytes, members.size());
  const bool is_root = members.rank() == root;
  if (is_root && !data.is_dense()) copy(data, bytes);
  co_await scatter(members, shares, shares[members.rank()], root, false);
  // A ring that is open before the root, whose buffer must not be written.
  for (int step = 0; step < members.size() - 1; ++step) {
    if (members.ahead(1) != root) members.send(members.ahead(1), shares[members.behind(step)]);
    if (!is_root) members.receive(members.behind(1), shares[members.behind(step + 1)]);
    co_await members.settled();
  }
  if (!is_root && !data.is_dense()) copy(bytes, data);
}

routine hierarchical_broadcast(team members, buffer data, int root) {
  const levels level(members, root);
  if (level.is_leader()) co_await broadcast(level.leaders, data, level.root);
  co_await broadcast(level.group, data, level.leader);
}

routine dissemination_barrier(team members) {
  for (int distance = 1; distance < members.size(); distance *= 2)
    co_await members.exchange(members.ahead(distance), no_data(), members.behind(distance), no_data());
}

/// Rank 0 leaves it once all have entered.
routine fan_in(team members, tree_shape shape) {
  const tree place(members, 0, shape);
  for (int child = 1; child < place.extent(); child = place.child_after(child))
    members.receive(members.ahead(child), no_data());
  co_await members.settled();
  if (!place.is_root()) co_await members.give(place.parent(), no_data());
}

routine linear_barrier(team members) {
  co_await fan_in(members, tree_shape::flat);
  co_await tree_broadcast(members, no_data(), 0, tree_shape::flat);
}

routine hierarchical_barrier(team members) {
  const levels level(members);
  if ((level.group.known_facts() & (has_groups | has_board)) != 0) {
    co_await barrier(level.group);
  } else {
    co_await fan_in(level.group, tree_shape::flat);
  }
  if (level.is_leader()) co_await barrier(level.leaders);
  co_await broadcast(level.group, no_data(), 0);
}

/// The packed blocks of the caller's subtree.
class subtree_blocks {
public:
  subtree_blocks(const tree& place, std::size_t block)
      : block_(block), bytes_(scratch_bytes(block * place.extent())) {}

  [[nodiscard]] buffer part(int first, int end) const {
    return bytes_.view().items(first * block_, (end - first) * block_);
  }

private:
  std::size_t block_;
  scratch bytes_;
};

routine tree_gather(team members, buffer own, blocks all, int root) {
  const tree place(members, root);
  const subtree_blocks subtree(place, place.is_root() ? all[root].size() : own.size());
  members.copy_to_self(own, subtree.part(0, 1));
  for (int child = 1; child < place.extent(); child = place.child_after(child))
    members.receive(members.ahead(child), subtree.part(child, place.child_after(child)));
  co_await members.settled();
  if (!place.is_root()) {
    co_await members.give(place.parent(), subtree.part(0, place.extent()));
    co_return;
  }
  for (int offset = 0; offset < members.size(); ++offset)
    copy(subtree.part(offset, offset + 1), all[members.ahead(offset)]);
}

routine tree_scatter(team members, blocks all, buffer own, int root) {
  const tree place(members, root);
  const subtree_blocks subtree(place, place.is_root() ? all[root].size() : own.size());
  if (place.is_root()) {
    for (int offset = 1; offset < members.size(); ++offset)
      copy(all[members.ahead(offset)], subtree.part(offset, offset + 1));
  } else {
    co_await members.take(place.parent(), subtree.part(0, place.extent()));
  }
  for (int child = place.child_before(place.extent()); child > 0; child = place.child_before(child))
    members.send(members.ahead(child), subtree.part(child, place.child_after(child)));
  members.copy_to_self(place.is_root() ? all[root] : subtree.part(0, 1), own);
  co_await members.settled();
}

}  // namespace

routine give(const team& members, int to, const buffer& data) {
  members.send_last(to, data);
  return members.finish();
}

routine take(const team& members, int from, const buffer& data, copied_by copier) {
  members.receive_last(from, data, copier);
  return members.finish();
}

routine barrier(const team& members) {
  if (members.is_board_due()) return after_opening_board(members, barrier);
  switch (select<barrier_algorithm>(members, 0)) {
    case barrier_algorithm::hierarchical: return hierarchical_barrier(members);
    case barrier_algorithm::shared: return on_board::barrier(members);
    case barrier_algorithm::linear: return linear_barrier(members);
    default: return dissemination_barrier(members);
  }
}

routine broadcast(const team& members, const buffer& data, int root) {
  if (members.is_board_due())
    return after_opening_board(members, [=](const team& same) { return broadcast(same, data, root); });
  switch (select<bcast_algorithm>(members, data.size())) {
    case bcast_algorithm::hierarchical: return hierarchical_broadcast(members, data, root);
    case bcast_algorithm::shared: return on_board::broadcast(members, data, root);
    case bcast_algorithm::scatter_allgather: return scatter_allgather_broadcast(members, data, root);
    case bcast_algorithm::linear: return tree_broadcast(members, data, root, tree_shape::flat);
    default: return tree_broadcast(members, data, root, tree_shape::binomial);
  }
}

routine gather(const team& members, const buffer& own, const blocks& all, int root, bool is_uniform) {
  if (select<gather_algorithm>(members, own.size() * members.size(), is_uniform ? equal_blocks : 0) ==
      gather_algorithm::binomial)
    return tree_gather(members, own, all, root);
  if (members.rank() != root) return give(members, root, own);
  members.copy_to_self(own, all[root]);
  return linear_gather(members, all, root);
}

routine scatter(const team& members, const blocks& all, const buffer& own, int root, bool is_uniform) {
  if (select<scatter_algorithm>(members, own.size() * members.size(), is_uniform ? equal_blocks : 0) ==
      scatter_algorithm::binomial)
    return tree_scatter(members, all, own, root);
  if (members.rank() == root) return linear_scatter(members, all, own);
  // The root has a block of its own to copy, and could only help one member at a time.
  return take(members, root, own, copied_by::receiver);
}

routine linear_gather(const team& members, const blocks& all, int except) {
  const int count = members.size() - (except == members.size() - 1 ? 1 : 0);
  return in_batches(members, count, [all, except, count](const team& senders, int first, int end) {
    for (int rank = first; rank < end; ++rank) {
      if (rank == count - 1) return senders.receive_last(rank, all[rank]);
      if (rank != except) senders.receive(rank, all[rank]);
    }
  });
}

routine linear_scatter(const team& members, const blocks& all, const std::optional<buffer>& own) {
  return in_batches(members, members.size(), [all, own](const team& receivers, int first, int end) {
    const int skipped = own ? receivers.rank() : -1, last = end - (skipped == end - 1 ? 2 : 1);
    for (int rank = first; rank < last; ++rank) {
      if (rank != skipped) receivers.send(rank, all[rank]);
    }
    if (last >= first) receivers.send_last(last, all[last]);
    // While the others copy theirs.
    if (own && end == receivers.size()) receivers.copy_to_self(all[receivers.rank()], *own);
  });
}

routine across::receive_broadcast(team everyone, buffer data, int root) {
  const team local = everyone.local(), remote = everyone.remote();
  if (local.rank() == 0) co_await remote.take(root, data);
  co_await broadcast(local, data, 0);
}

}  // namespace troupe::algorithm
