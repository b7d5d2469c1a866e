#include "actors/collective/constructors/construction.hpp"

#include <algorithm>

#include "actors/collective/algorithms/algorithms.hpp"
#include "actors/collective/constructors/context_ids.hpp"
#include "actors/rank/p2p/exchange_operation.hpp"
#include "actors/rank/p2p/probe.hpp"

namespace troupe {
namespace {

struct split_entry {
  std::uint64_t colour;
  std::int32_t has_colour, key;
};

/// The barrier runs on a temporary communicator, so that a member that revokes the new one at once does not
/// fail the constructor for the others.
ref<communicator> create_after_barrier(rank_actor& rank, context_id context, const ref<const group>& everyone,
                                       int boundary, std::initializer_list<communicator*> parent_comms) {
  const auto bootstrap =
      make_ref<communicator>(rank, child_context(context, context_kind::bootstrap, 0), everyone);
  collective barrier(*bootstrap, algorithm::barrier);
  for (communicator* parent_comm : parent_comms) {
    if (parent_comm != nullptr) barrier.depend_on(*parent_comm);
  }
  rank.progress().read_mail();
  if (const error_class result = rank.run(barrier); result != error_class::success) {
    // Some members that wait here may not belong to the revoked parent.
    if (result == error_class::revoked) bootstrap->revoke();
    throw error(result, barrier.explain());
  }
  return make_ref<communicator>(rank, context, everyone, boundary);
}

/// A group's members, which the leaders exchange and then broadcast in their own groups.
struct group_info {
  struct header {
    context_id context;
    std::uint32_t size;
    std::uint32_t problem;  ///< an error_class
  };

  header head{};
  std::vector<process_id> members;
};

/// Abandons an exchange that the remote leader may not have entered yet. That leader will get an empty list
/// of members, and its own two messages will be dropped.
void abandon_leader_exchange(communicator& comm, const address& other) {
  const buffer nothing = raw_bytes(nullptr, 0);
  const auto start_detached = [&](std::unique_ptr<request> operation) {
    operation->start();
    comm.owner().abandon(std::move(operation));
  };
  start_detached(std::make_unique<receive_operation>(comm, other, nothing));
  start_detached(std::make_unique<exchange_operation>(comm, other, nothing, other, nothing));
}

group_info exchange_with_remote_leader(communicator& local, const bridge& via) {
  rank_actor& rank = local.owner();
  const address other{via.comm.position_of(via.remote_leader), via.tag,
                      child_context(via.comm.context(), context_kind::leaders, 0)};
  const std::vector<process_id>& ours = local.everyone()->members();
  const group_info::header own{rank.make_unique_context(is_oversubscribed(local.context())),
                               static_cast<std::uint32_t>(ours.size()), 0};
  perform(rank, send_operation(via.comm, other, bytes_of(own)));
  rank.progress().wait_until(
      [&] { return local.is_revoked() || probe(via.comm, other) != nullptr; },
      [&](wait_description& why) { why.add_receive(via.comm, other.position, other.tag); });
  if (local.is_revoked()) abandon_leader_exchange(via.comm, other);
  require_unrevoked(local);

  group_info theirs;
  perform(rank, receive_operation(via.comm, other, bytes_of(theirs.head)));
  theirs.members.resize(theirs.head.size);
  exchange_operation lists(via.comm, other, bytes_of(ours), other, bytes_of(theirs.members));
  const outcome& received = lists.result();
  perform(rank, std::move(lists));
  if (received.bytes == 0) fail(error_class::revoked, "the other group's communicator has been revoked");
  if (ours[0] < theirs.members[0]) theirs.head.context = own.context;
  return theirs;
}

routine broadcast_group_info(team members, group_info& info, int leader) {
  co_await algorithm::broadcast(members, bytes_of(info.head), leader);
  info.members.resize(info.head.size);
  co_await algorithm::broadcast(members, bytes_of(info.members), leader);
}

}  // namespace

void perform(rank_actor& rank, request&& operation) {
  rank.progress().read_mail();
  if (const error_class result = rank.run(operation); result != error_class::success)
    throw error(result, operation.explain());
}

void synchronise(communicator& comm) { perform(comm.owner(), collective(comm, algorithm::barrier)); }

context_id next_child_context(const communicator& parent, process_id first_member) {
  return derive_context(
      child_context(parent.context(), context_kind::constructor, parent.collectives_begun()),
      static_cast<std::uint64_t>(first_member));
}

ref<communicator> copy_of(communicator& parent) {
  return make_ref<communicator>(parent.owner(), next_child_context(parent, (*parent.everyone())[0]),
                                parent.everyone(), parent.boundary());
}

ref<communicator> subset_of(communicator& parent, const ref<const group>& members) {
  ref<communicator> subset;
  if (members->contains(parent.owner().id()))
    subset = make_ref<communicator>(parent.owner(), next_child_context(parent, (*members)[0]), members);
  synchronise(parent);
  return subset;
}

ref<communicator> split(communicator& parent, std::optional<std::uint64_t> colour, int key) {
  const context_id base_context = next_child_context(parent, process_id{});
  const std::vector<split_entry> entries =
      gather_from_everyone(parent, split_entry{colour.value_or(0), colour ? 1 : 0, key});
  if (!colour) return nullptr;
  std::vector<int> positions;
  for (int position = 0; position < std::ssize(entries); ++position) {
    if (entries[position].has_colour != 0 && entries[position].colour == *colour)
      positions.push_back(position);
  }
  const auto boundary = std::ranges::lower_bound(positions, parent.boundary()) - positions.begin();
  if (parent.is_inter() && (boundary == 0 || boundary == std::ssize(positions))) return nullptr;
  std::ranges::sort(positions, {}, [&](int position) {
    return std::tuple(position >= parent.boundary(), entries[position].key, position);
  });
  std::vector<process_id> members(positions.size());
  std::ranges::transform(positions, members.begin(),
                         [&](int position) { return (*parent.everyone())[position]; });
  return make_ref<communicator>(parent.owner(), derive_context(base_context, *colour),
                                make_ref<group>(std::move(members)), static_cast<int>(boundary));
}

ref<communicator> merge(communicator& parent, bool is_high) {
  const context_id context = next_child_context(parent, process_id{});
  const std::vector<int> highs = gather_from_everyone(parent, is_high ? 1 : 0);
  std::vector<process_id> members = parent.everyone()->members();
  if (highs.front() > highs.back())
    std::rotate(members.begin(), members.begin() + parent.boundary(), members.end());
  return make_ref<communicator>(parent.owner(), context, make_ref<group>(std::move(members)));
}

ref<communicator> group_constructor::create(rank_actor& rank, context_id name,
                                            const ref<const group>& everyone, int boundary,
                                            communicator* parent_comm) {
  name = derive_context(name, boundary);
  for (const process_id member : everyone->members())
    name = derive_context(name, static_cast<std::uint64_t>(member));
  return create_after_barrier(rank, derive_context(name, counts_[name]++), everyone, boundary, {parent_comm});
}

context_id context_of_string_tag(const rank_actor& rank, std::string_view tag, const group& everyone) {
  // Members of different worlds may disagree on whether they are oversubscribed.
  const bool is_one_world = std::ranges::all_of(
      everyone.members(), [&](process_id member) { return rank.world()->contains(member); });
  context_id name =
      make_context(0, tag.size(), is_one_world && is_oversubscribed(rank.welcome().world_context));
  for (const char character : tag) name = derive_context(name, static_cast<unsigned char>(character));
  return name;
}

std::pair<ref<const group>, int> both_sides(const group& local, const group& remote) {
  const group &low = local[0] < remote[0] ? local : remote, &high = local[0] < remote[0] ? remote : local;
  ref<const group> everyone = union_of(low, high);
  if (everyone->size() != low.size() + high.size())
    fail(error_class::group, "the two groups of an intercommunicator must have no process in common");
  return {std::move(everyone), low.size()};
}

ref<communicator> join_groups(communicator& local, int leader, const std::function<bridge()>& find_bridge) {
  group_info theirs;
  ref<communicator> used_bridge;
  std::string cause = "the leader could not reach the other group";
  if (local.rank() == leader) {
    try {
      const bridge via = find_bridge();
      used_bridge = &via.comm;
      theirs = exchange_with_remote_leader(local, via);
    } catch (const error& problem) {
      theirs.head.problem = static_cast<std::uint32_t>(problem.kind());
      cause = problem.what();
    }
  }
  try {
    perform(local.owner(), collective(local, [&](const team& members) {
              return broadcast_group_info(members, theirs, leader);
            }));
  } catch (const error&) {
    // The remote group waits for this one. So the leader goes on to the barrier, where both groups see the
    // fault.
    if (local.rank() != leader || theirs.members.empty()) throw;
  }
  if (theirs.head.problem != 0) throw error(static_cast<error_class>(theirs.head.problem), cause);
  const auto [everyone, boundary] = both_sides(*local.everyone(), group(std::move(theirs.members)));
  return create_after_barrier(local.owner(), theirs.head.context, everyone, boundary,
                              {&local, used_bridge.get()});
}

}  // namespace troupe
