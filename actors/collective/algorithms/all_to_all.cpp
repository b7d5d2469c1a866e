// Allgather, all-to-all and their neighbourhood forms.
#include "actors/collective/algorithms/algorithms.hpp"
#include "actors/collective/algorithms/levels.hpp"
#include "actors/collective/algorithms/on_board.hpp"

namespace troupe::algorithm {
namespace {

/// At step d each member sends to the one d ahead, on a ring as long as the larger group. The steps of a
/// batch run at once. Both ends know when a block is empty, so it costs no message.
routine direct_exchange(const team& members, const blocks& out, const blocks& in, bool is_inter) {
  const int ring = is_inter ? std::max(members.size(), members.comm().size()) : members.size();
  return in_batches(members, ring, [out, in, is_inter, ring](const team& others, int first, int end) {
    const int self = others.rank();
    // With equal blocks every sender is busy receiving, and has no time to share a copy.
    const copied_by copier = in.is_uniform() ? copied_by::receiver : copied_by::both;
    int last = -1;  // whose block is awaited once the caller has copied its own
    for (int step = std::max(first, is_inter ? 0 : 1); step < end; ++step) {
      const int to = (self + step) % ring, from = (self + ring - step) % ring;
      if (to < others.size() && out[to].size() > 0) others.send(to, out[to]);
      const bool receives = from < others.size() && in[from].size() > 0;
      if (receives && step == ring - 1) last = from;
      if (receives && step < ring - 1) others.receive(from, in[from], copier);
    }
    if (!is_inter && end == ring) others.copy_to_self(out[self], in[self]);
    if (last >= 0) others.receive_last(last, in[last], copier);
  });
}

/// The blocks of some members, packed one after another in the order given.
class staging {
public:
  staging(const blocks& all, std::vector<int> order) : all_(all), order_(std::move(order)) {
    ends_.reserve(order_.size() + 1);
    ends_.push_back(0);
    for (const int rank : order_) ends_.push_back(ends_.back() + static_cast<std::int64_t>(all[rank].size()));
    bytes_ = scratch_bytes(ends_.back());
  }

  [[nodiscard]] buffer part(int first, int count) const {
    return bytes_.view().items(ends_[first], ends_[first + count] - ends_[first]);
  }
  [[nodiscard]] buffer whole() const { return bytes_.view(); }
  void unpack() const {
    for (int index = 0; index < std::ssize(order_); ++index) copy(part(index, 1), all_[order_[index]]);
  }

private:
  blocks all_;
  std::vector<int> order_;
  std::vector<std::int64_t> ends_;
  scratch bytes_;
};

std::vector<int> ranks_from(int first, int size) {
  std::vector<int> ranks(size);
  for (int index = 0; index < size; ++index) ranks[index] = (first + index) % size;
  return ranks;
}

routine bruck_allgather(team members, buffer own, blocks all) {
  const staging held(all, ranks_from(members.rank(), members.size()));
  members.copy_to_self(own, held.part(0, 1));
  for (int distance = 1; distance < members.size(); distance *= 2) {
    const int count = std::min(distance, members.size() - distance);
    co_await members.exchange(members.behind(distance), held.part(0, count), members.ahead(distance),
                              held.part(distance, count));
  }
  held.unpack();
}

routine ring_allgather(team members, buffer own, blocks all) {
  members.copy_to_self(own, all[members.rank()]);
  for (int step = 0; step < members.size() - 1; ++step) {
    co_await members.exchange(members.ahead(1), all[members.behind(step)], members.behind(1),
                              all[members.behind(step + 1)]);
  }
}

/// Gathers into the parts of `held` from `first` on, at rank 0.
routine gather_into(team members, buffer own, const staging& held, int first) {
  std::vector<buffer> parts;
  for (int rank = 0; members.rank() == 0 && rank < members.size(); ++rank)
    parts.push_back(held.part(first + rank, 1));
  co_await gather(members, own, blocks::listed(parts), 0, false);
}

routine gather_broadcast_allgather(team members, buffer own, blocks all) {
  const staging held(all, ranks_from(0, members.size()));
  co_await gather_into(members, own, held, 0);
  co_await broadcast(members, held.whole(), 0);
  held.unpack();
}

routine hierarchical_allgather(team members, buffer own, blocks all) {
  const locality& placement = members.placement();
  const levels level(members);
  std::vector<int> order, firsts;
  for (int group = 0; group < placement.group_count(); ++group) {
    firsts.push_back(static_cast<int>(order.size()));
    order.insert(order.end(), placement.members_of(group).begin(), placement.members_of(group).end());
  }
  const staging held(all, std::move(order));
  const int own_group = level.leaders.rank();
  co_await gather_into(level.group, own, held, firsts[own_group]);
  if (level.is_leader()) {
    std::vector<buffer> parts(placement.group_count());
    for (int group = 0; group < placement.group_count(); ++group)
      parts[group] = held.part(firsts[group], static_cast<int>(placement.members_of(group).size()));
    co_await allgather(level.leaders, parts[own_group], blocks::listed(parts));
  }
  co_await broadcast(level.group, held.whole(), 0);
  held.unpack();
}

/// A block that has d places to go moves in the rounds of the bits of d.
routine bruck_alltoall(team members, blocks out, blocks in) {
  const int size = members.size();
  const auto block = static_cast<std::int64_t>(in[0].size());
  const scratch space = scratch_bytes(2 * block * size);
  const blocks slots = blocks::in_a_row(space.view().items(0, block));
  const int leaving = size, arriving = size + size / 2;
  for (int distance = 0; distance < size; ++distance)
    members.copy_to_self(out[members.ahead(distance)], slots[distance]);
  for (int bit = 1; bit < size; bit *= 2) {
    int count = 0;
    for (int distance = bit; distance < size; distance = (distance + 1) | bit)
      copy(slots[distance], slots[leaving + count++]);
    co_await members.exchange(members.ahead(bit), slots[leaving].items(0, count * block), members.behind(bit),
                              slots[arriving].items(0, count * block));
    count = 0;
    for (int distance = bit; distance < size; distance = (distance + 1) | bit)
      copy(slots[arriving + count++], slots[distance]);
  }
  for (int distance = 0; distance < size; ++distance) copy(slots[distance], in[members.behind(distance)]);
}

}  // namespace

routine allgather(const team& members, const buffer& own, const blocks& all) {
  if (members.is_board_due())
    return after_opening_board(members, [=](const team& same) { return allgather(same, own, all); });
  switch (select<allgather_algorithm>(members, all.size(members.size()))) {
    case allgather_algorithm::hierarchical: return hierarchical_allgather(members, own, all);
    case allgather_algorithm::shared: return on_board::allgather(members, own, all);
    case allgather_algorithm::bruck: return bruck_allgather(members, own, all);
    case allgather_algorithm::ring: return ring_allgather(members, own, all);
    case allgather_algorithm::gather_bcast: return gather_broadcast_allgather(members, own, all);
    default: return direct_exchange(members, blocks::all_being(own), all, false);
  }
}

routine alltoall(const team& members, const blocks& out, const blocks& in) {
  if (!in.is_uniform()) return direct_exchange(members, out, in, false);
  if (members.is_board_due())
    return after_opening_board(members, [=](const team& same) { return alltoall(same, out, in); });
  switch (select<alltoall_algorithm>(members, in.size(members.size()), equal_blocks)) {
    case alltoall_algorithm::shared: return on_board::alltoall(members, out, in);
    case alltoall_algorithm::bruck: return bruck_alltoall(members, out, in);
    default: return direct_exchange(members, out, in, false);
  }
}

/// In round r, the members whose ranks add up to r swap blocks. So only one block is ever set aside.
routine alltoall_in_place(team members, blocks data) {
  for (int round = 0; round < members.size(); ++round) {
    const int partner = (round + members.size() - members.rank()) % members.size();
    if (partner == members.rank() || data[partner].size() == 0) continue;
    const scratch leaving = scratch_bytes(data[partner].size());
    copy(data[partner], leaving.view());
    co_await members.exchange(partner, leaving.view(), partner, data[partner]);
  }
}

/// Not in batches: only a process knows its own neighbours, so waiting for some first could deadlock.
routine neighbour_alltoall(team members, const neighbourhood& neighbours, bool is_grid, blocks out,
                           blocks in) {
  for (int index = 0; index < std::ssize(neighbours.destinations); ++index) {
    if (neighbours.destinations[index] != no_neighbour)
      members.send(neighbours.destinations[index], out[index]);
  }
  for (int turn = 0; turn < std::ssize(neighbours.sources); ++turn) {
    // What is sent downwards comes from above. That matters when one process is the neighbour on both sides.
    const int index = is_grid ? turn ^ 1 : turn;
    if (neighbours.sources[index] != no_neighbour) members.receive(neighbours.sources[index], in[index]);
  }
  co_await members.settled();
}

routine across::allgather(team everyone, buffer own, blocks all) {
  const team local = everyone.local(), remote = everyone.remote();
  const staging held(all, ranks_from(0, remote.size()));
  remote.send(0, own);
  for (int rank = 0; local.rank() == 0 && rank < remote.size(); ++rank) {
    remote.receive(rank, held.part(rank, 1));
    if ((rank + 1) % batch_size == 0) co_await remote.received();
  }
  co_await remote.settled();
  co_await broadcast(local, held.whole(), 0);
  held.unpack();
}

routine across::alltoall(const team& everyone, const blocks& out, const blocks& in) {
  return direct_exchange(everyone.remote(), out, in, true);
}

}  // namespace troupe::algorithm
