// The operations of the point-to-point chapter. They are inline, so that a short message goes from MPI_Send
// to the channel in one function.
#pragma once

#include "actors/rank/p2p/exchange_operation.hpp"
#include "mpi_api/core/arguments.hpp"
#include "mpi_api/p2p/bsend_buffer.hpp"
#include "mpi_api/p2p/requests.hpp"

namespace troupe::api {

struct partitioned_buffer {
  buffer whole;
  int partitions;
};

namespace arg {

partitioned_buffer partitions(const void* base, int partitions, MPI_Count count, MPI_Datatype type);

inline int peer_rank(const communicator& comm, int rank, const char* name) {
  if (rank == MPI_PROC_NULL) return proc_null;
  if (rank < 0 || rank >= comm.remote().size) {
    fail(error_class::rank, "{} is {}, but the {} has {} ranks", name, rank,
         comm.is_inter() ? "remote group" : "communicator", comm.remote().size);
  }
  return rank;
}

inline address destination(const communicator& comm, int rank, int tag_value, const char* name,
                           const char* tag_name) {
  return address::of_rank(comm, peer_rank(comm, rank, name), tag(tag_value, tag_name));
}

inline address origin(const communicator& comm, int rank, int tag_value, const char* name,
                      const char* tag_name) {
  return address::of_rank(comm, rank == MPI_ANY_SOURCE ? any_source : peer_rank(comm, rank, name),
                          tag_value == MPI_ANY_TAG ? any_tag : tag(tag_value, tag_name));
}

}  // namespace arg

inline send_operation send(const buffer& data, const address& to, comm_object& comm) {
  comm.core->owner().messages().count_transfer();
  return {*comm.core, to, data};
}

/// MPI_Send. An eager message that fits into the channel at once needs no request.
inline void send_directly(const buffer& data, const address& to, comm_object& comm) {
  informed_rank().messages().count_transfer();
  if (!send_operation::try_at_once(*comm.core, to, data)) run_to_end(send_operation(*comm.core, to, data));
}

inline send_operation ssend(const buffer& data, const address& to, comm_object& comm) {
  return {*comm.core, to, data, send_mode::synchronous};
}

inline buffered_send bsend(const buffer& data, const address& to, comm_object& comm) {
  return {comm, to, data};
}

inline receive_operation recv(const buffer& data, const address& from, comm_object& comm) {
  return {*comm.core, from, data};
}

/// MPI_Recv. If no other receive is posted and nothing else is to be done, a short message is taken straight
/// from the channel, with no request and no matching.
inline void receive_directly(const buffer& data, const address& from, comm_object& comm, MPI_Status* status) {
  informed_rank().messages().count_transfer();
  const auto size = receive_operation::try_at_once(*comm.core, from, data, true);
  if (!size) return run_to_end(recv(data, from, comm), status);
  fill(status, {.source = from.position - comm.core->remote().first, .tag = from.tag, .bytes = *size});
}

inline exchange_operation sendrecv(const buffer& out, const address& to, const buffer& in,
                                   const address& from, comm_object& comm) {
  return {*comm.core, to, out, from, in};
}

/// MPI_Sendrecv. Once its message has left, it is a plain receive.
inline void exchange_directly(const buffer& out, const address& to, const buffer& in, const address& from,
                              comm_object& comm, MPI_Status* status) {
  informed_rank();
  if (send_operation::try_at_once(*comm.core, to, out)) return receive_directly(in, from, comm, status);
  run_to_end(sendrecv(out, to, in, from, comm), status);
}

inline exchange_operation sendrecv_replace(const buffer& data, const address& to, const address& from,
                                           comm_object& comm) {
  return {*comm.core, to, from, data};
}

}  // namespace troupe::api
