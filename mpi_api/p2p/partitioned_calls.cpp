// Partitioned communication.
#include "calls/partitioned.hpp"

namespace troupe::api {
namespace {

address pair_up(comm_object& comm, const address& plain, bool is_send) {
  return partitioned_address(plain, comm.partitioned_pairs[{is_send, plain.position, plain.tag}]++);
}

/// Gives the errors of `action` to the request's communicator.
template <class Operation, class Action>
void with_operation(MPI_Request handle, Action action) {
  request_object& object = requests.at(handle, "request");
  try {
    auto* operation = dynamic_cast<Operation*>(object.operation.get());
    if (operation == nullptr)
      fail(error_class::request, "request is not a partitioned one of the right direction");
    action(*operation, object.is_active);
  } catch (const error& problem) {
    throw directed_error(problem.kind(), problem.what(), object.subject);
  }
}

}  // namespace

partitioned_buffer arg::partitions(const void* base, int partitions, MPI_Count count, MPI_Datatype type) {
  std::int64_t items = 0;
  if (__builtin_mul_overflow(natural(partitions, "partitions"), arg::count(count, "count"), &items)) {
    fail(error_class::count, "buf has more items than an MPI_Count can hold");
  }
  return {typed_buffer(base, items, type, "buf", "count", "datatype"), partitions};
}

partitioned_send psend_init(const partitioned_buffer& data, const address& to, comm_object& comm) {
  return {*comm.core, pair_up(comm, to, true), data.whole, data.partitions};
}

partitioned_receive precv_init(const partitioned_buffer& data, const address& from, comm_object& comm) {
  return {*comm.core, pair_up(comm, from, false), data.whole, data.partitions};
}

void pready(int partition, MPI_Request request) { pready_range(partition, partition, request); }

void pready_range(int partition_low, int partition_high, MPI_Request request) {
  with_operation<partitioned_send>(request, [&](partitioned_send& send, bool is_active) {
    if (!is_active) fail(error_class::request, "the request has not been started");
    send.mark_ready(partition_low, partition_high);
    this_rank().progress().demand().note_departure();
  });
}

void pready_list(int /*length*/, std::span<const int> partitions, MPI_Request request) {
  for (const int partition : partitions) pready(partition, request);
}

void parrived(MPI_Request request, int partition, int& flag) {
  flag = 1;
  if (request == MPI_REQUEST_NULL) return;
  with_operation<partitioned_receive>(request, [&](const partitioned_receive& receive, bool is_active) {
    if (receive.is_pending()) this_rank().progress().poll_or_yield();
    flag = static_cast<int>(receive.has_arrived(partition));
    if (is_active && !receive.is_pending() && receive.result().failed())
      fail_as(receive, receive.result().error);
  });
}

}  // namespace troupe::api
