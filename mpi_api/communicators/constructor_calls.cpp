// The calls that make communicators, and ULFM's agree and shrink.
#include "calls/constructors.hpp"

#include <algorithm>

#include "actors/collective/agreement/agreement.hpp"
#include "actors/collective/algorithms/algorithms.hpp"
#include "actors/collective/constructors/construction.hpp"
#include "actors/collective/constructors/context_ids.hpp"
#include "mpi_api/fault_tolerance/mpi4py.hpp"
#include "mpi_api/p2p/bsend_buffer.hpp"
#include "mpi_api/p2p/point_to_point.hpp"

namespace troupe::api {
namespace {

/// A request whose results are written out once, when the program learns that it has completed.
template <class Operation, class Conclusion>
struct concluding_request final : request_object {
  concluding_request(std::unique_ptr<Operation> operation, comm_object& comm, Conclusion conclude)
      : request_object(std::move(operation), &comm, false), conclude(std::move(conclude)) {}

  int inspect(MPI_Status* status) override {
    fill(status, operation->result());
    if (!concluded) concluded = conclude(static_cast<Operation&>(*operation));
    return code_of(*concluded);
  }

  Conclusion conclude;
  std::optional<error_class> concluded;
};

template <class Operation, class Conclusion>
MPI_Request launch_concluding(std::unique_ptr<Operation> operation, comm_object& comm, Conclusion conclude) {
  informed_rank();
  operation->start();
  return requests.add(std::make_unique<concluding_request<Operation, Conclusion>>(std::move(operation), comm,
                                                                                  std::move(conclude)));
}

/// Frees a duplicate that could not be completed.
void discard_duplicate(MPI_Comm handle) {
  comms.find(handle)->attributes.discard(number_of(handle));
  comms.remove(handle);
}

MPI_Comm duplicate(ref<communicator> core, comm_object& parent, const info& hints) {
  MPI_Comm handle = handle_for(std::move(core), parent, hints);
  comm_object& copy = *comms.find(handle);
  copy.shape = parent.shape;
  try {
    copy.attributes.copy_from(parent.attributes, parent.handle_number);
  } catch (...) {
    discard_duplicate(handle);
    throw;
  }
  return handle;
}

void require_subset(const group& part, const communicator& comm) {
  for (int rank = 0; rank < part.size(); ++rank) {
    const int position = comm.everyone()->rank_of(part[rank]).value_or(-1) - comm.local().first;
    if (position < 0 || position >= comm.size())
      fail(error_class::group, "rank {} of the group is not in the communicator's", rank);
  }
}

void require_leader(int leader, int size, const char* name) {
  if (leader < 0 || leader >= size)
    fail(error_class::rank, "{} is {}, but its group has {} ranks", name, leader, size);
}

/// Gives `handler` the errors of a constructor that has no parent, and then the new communicator.
template <class Maker>
void make_from_groups(MPI_Group own, MPI_Comm* result, MPI_Info hints, error_handler& handler, Maker make) {
  const auto object = make_ref<comm_object>(nullptr, &initial_error_handler());
  object->set_handler(handler);
  object->handle_number = number_of(MPI_COMM_NULL);
  try {
    arg::deref(result, "newcomm") = MPI_COMM_NULL;
    object->take_hints(arg::hints(hints, "info"));
    object->core = make();
    object->session_send_buffer = static_cast<bsend_buffer*>(groups.at(own, "group").origin.get());
  } catch (const error& problem) {
    throw directed_error(problem.kind(), problem.what(), object);
  }
  if (!object->core) return;
  *result = publish(object).handle();
}

ref<communicator> create_by_tag(const char* stringtag, const ref<const group>& everyone, int boundary) {
  static auto& anywhere = *new group_constructor;
  const std::string_view tag = arg::string(stringtag, "stringtag");
  if (tag.size() > MPI_MAX_STRINGTAG_LEN)
    fail(error_class::arg, "stringtag is longer than {} characters", MPI_MAX_STRINGTAG_LEN);
  rank_actor& rank = this_rank();
  return anywhere.create(rank, context_of_string_tag(rank, tag, *everyone), everyone, boundary, nullptr);
}

}  // namespace

void comm_dup(comm_object& comm, MPI_Comm& newcomm) {
  comm_dup_with_info(comm, {}, newcomm);
  link_hidden_communicator(comm, newcomm);
}

void comm_dup_with_info(comm_object& comm, const info& hints, MPI_Comm& newcomm) {
  ref<communicator> core = copy_of(*comm.core);
  synchronise(*comm.core);
  newcomm = duplicate(std::move(core), comm, hints);
}

void comm_idup(comm_object& comm, MPI_Comm& newcomm, MPI_Request& request) {
  comm_idup_with_info(comm, {}, newcomm, request);
}

void comm_idup_with_info(comm_object& comm, const info& hints, MPI_Comm& newcomm, MPI_Request& request) {
  ref<communicator> core = copy_of(*comm.core);
  auto barrier = std::make_unique<collective>(*comm.core, algorithm::barrier);
  try {
    newcomm = duplicate(std::move(core), comm, hints);
  } catch (...) {
    // An attribute may have refused to be copied here alone, and the others wait for this member.
    barrier->start();
    this_rank().abandon(std::move(barrier));
    throw;
  }
  request = launch_concluding(std::move(barrier), comm, [&newcomm, made = newcomm](const collective& done) {
    if (done.result().failed() && comms.find(made) != nullptr) {
      discard_duplicate(made);
      newcomm = MPI_COMM_NULL;
    }
    return done.result().error;
  });
}

void comm_create(comm_object& comm, const ref<const group>& members, MPI_Comm& newcomm) {
  communicator& parent = *comm.core;
  require_subset(*members, parent);
  if (parent.is_inter()) {
    const std::optional<int> rank = members->rank_of(parent.owner().id());
    comm_split(comm, rank ? std::optional<std::uint64_t>(0) : std::nullopt, rank.value_or(0), newcomm);
  } else {
    newcomm = handle_for(subset_of(parent, members), comm);
    link_hidden_communicator(comm, newcomm);
  }
}

void comm_create_group(comm_object& comm, const ref<const group>& members, int tag, MPI_Comm& newcomm) {
  communicator& parent = *comm.core;
  require_subset(*members, parent);
  if (!members->contains(parent.owner().id())) return;
  if (!comm.subgroups) comm.subgroups = std::make_shared<group_constructor>();
  const context_id name = child_context(parent.context(), context_kind::subgroup, tag);
  newcomm = handle_for(comm.subgroups->create(parent.owner(), name, members, members->size(), &parent), comm);
}

void comm_split(comm_object& comm, std::optional<std::uint64_t> colour, int key, MPI_Comm& newcomm) {
  newcomm = handle_for(split(*comm.core, colour, key), comm);
}

void intercomm_create(comm_object& local, int leader, MPI_Comm peer, int remote_leader, int tag,
                      MPI_Comm& newcomm) {
  require_leader(leader, local.core->size(), "local_leader");
  const auto find_bridge = [&] {
    communicator& way = *comms.at(peer, "peer_comm").core;
    require_leader(remote_leader, way.remote().size, "remote_leader");
    if (local.core->everyone()->contains((*way.everyone())[way.position_of(remote_leader)]))
      fail(error_class::rank, "remote_leader is {}, which is in the local group", remote_leader);
    return bridge{way, remote_leader, arg::tag(tag, "tag")};
  };
  newcomm = handle_for(join_groups(*local.core, leader, find_bridge), local);
}

void intercomm_merge(comm_object& comm, bool is_high, MPI_Comm& newcomm) {
  newcomm = handle_for(merge(*comm.core, is_high), comm);
}

void comm_create_from_group(MPI_Group handle, const char* tag, MPI_Info hints, error_handler& handler,
                            MPI_Comm* newcomm) {
  make_from_groups(handle, newcomm, hints, handler, [&]() -> ref<communicator> {
    const ref<const group> members = &groups.at(handle, "group");
    return members->contains(this_rank().id()) ? create_by_tag(tag, members, members->size()) : nullptr;
  });
}

void intercomm_create_from_groups(MPI_Group local_group, int local_leader, MPI_Group remote_group,
                                  int remote_leader, const char* tag, MPI_Info hints, error_handler& handler,
                                  MPI_Comm* newcomm) {
  make_from_groups(local_group, newcomm, hints, handler, [&]() -> ref<communicator> {
    const group &local = groups.at(local_group, "local_group"),
                &remote = groups.at(remote_group, "remote_group");
    if (local.size() == 0 || remote.size() == 0) return nullptr;
    require_leader(local_leader, local.size(), "local_leader");
    require_leader(remote_leader, remote.size(), "remote_leader");
    if (!local.contains(this_rank().id())) fail(error_class::group, "the caller is not in local_group");
    const auto [everyone, boundary] = both_sides(local, remote);
    return create_by_tag(tag, everyone, boundary);
  });
}

namespace {

error_class conclude_agreement(const agreement& decided, int& flag) {
  flag = static_cast<int>(decided.flag());
  return decided.is_clean() ? error_class::success : error_class::proc_failed;
}

}  // namespace

void comm_agree(comm_object& comm, int& flag) {
  agreement vote(*comm.core, flag);
  informed_rank().run(vote);
  if (conclude_agreement(vote, flag) != error_class::success) fail_as(vote, error_class::proc_failed);
}

void comm_iagree(comm_object& comm, int& flag, MPI_Request& request) {
  request =
      launch_concluding(std::make_unique<agreement>(*comm.core, flag), comm,
                        [&flag](const agreement& decided) { return conclude_agreement(decided, flag); });
}

void comm_shrink(comm_object& comm, MPI_Comm& newcomm) {
  agreement vote(*comm.core, 0);
  informed_rank().run(vote);
  newcomm = handle_for(vote.survivors(), comm);
}

void comm_ishrink(comm_object& comm, MPI_Comm& newcomm, MPI_Request& request) {
  request =
      launch_concluding(std::make_unique<agreement>(*comm.core, 0), comm, [&](const agreement& decided) {
        newcomm = handle_for(decided.survivors(), comm);
        return error_class::success;
      });
}

}  // namespace troupe::api
