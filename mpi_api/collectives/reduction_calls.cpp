// The collectives that combine data.
#include "actors/collective/algorithms/algorithms.hpp"
#include "calls/collectives.hpp"
#include "model/checked.hpp"

namespace troupe::api {
namespace {

/// The checked arguments of a reduction.
struct operands {
  /// It has neither buffer yet.
  explicit operands(const given_operands& given)
      : type(&arg::committed_datatype(given.type, "datatype")),
        op(&arg::op(given.op, "op")),
        in{nullptr, arg::count(given.count, given.count_name), type.get()},
        out(in) {
    if (op->basic() == basic_op::replace || op->basic() == basic_op::no_op)
      fail(error_class::op, "op is MPI_REPLACE or MPI_NO_OP, which are for one-sided calls only");
    op->check(*type);
  }

  void take_input(const void* base) { in = arg::typed_buffer(base, in.count, *type, "sendbuf"); }
  void take_output(void* base) { out = arg::typed_buffer(base, out.count, *type, "recvbuf"); }

  void take_both(const given_operands& given, const comm_object& comm) {
    take_output(given.out);
    if (given.in == MPI_IN_PLACE && !comm.core->is_inter()) {
      in = arg::typed_buffer(given.out, in.count, *type, "recvbuf");
    } else {
      take_input(given.in);
      refuse_alias(in, out);
    }
  }

  ref<const datatype> type;
  ref<const reduction> op;
  buffer in, out;
};

collective scatter_reduced(operands data, held_blocks parts, comm_object& comm) {
  if (data.in.count == 0) return empty_collective(comm);
  return collective_on(comm, [data = std::move(data), parts = std::move(parts)](const team& everyone) {
    if (everyone.comm().is_inter())
      return algorithm::across::reduce_scatter(everyone, data.in, parts.view(), data.out, *data.op);
    return algorithm::reduce_scatter_whole(everyone, data.in, parts.view(), data.out, *data.op);
  });
}

}  // namespace

[[gnu::flatten]] collective reduce(const given_operands& given, const root_role& root, comm_object& comm) {
  if (!root.is_root && !root.takes_part) return empty_collective(comm);
  operands data(given);
  if (!root.is_root) {
    data.take_input(given.in);
  } else if (root.takes_part) {
    data.take_both(given, comm);
  } else {
    data.take_output(given.out);
  }
  if (data.in.count == 0) return empty_collective(comm);
  return collective_on(comm, [data = std::move(data), root](const team& everyone) {
    if (!everyone.comm().is_inter())
      return algorithm::reduce(everyone, data.in, data.out, *data.op, root.rank);
    if (root.is_root) return algorithm::take(everyone.remote(), 0, data.out);
    return algorithm::across::contribute(everyone, data.in, *data.op, root.rank);
  });
}

[[gnu::flatten]] collective allreduce(const given_operands& given, comm_object& comm) {
  operands data(given);
  data.take_both(given, comm);
  if (data.in.count == 0) return empty_collective(comm);
  return collective_on(comm, [data = std::move(data)](const team& everyone) {
    if (everyone.comm().is_inter())
      return algorithm::across::allreduce(everyone, data.in, data.out, *data.op);
    return algorithm::allreduce(everyone, data.in, data.out, *data.op);
  });
}

collective reduce_scatter_block(const given_operands& given, comm_object& comm) {
  operands data(given);
  data.in.count = checked_product(given.count, comm.core->size());
  data.take_both(given, comm);
  held_blocks parts(data.in.items(0, given.count));
  return scatter_reduced(std::move(data), std::move(parts), comm);
}

collective reduce_scatter(const void* sendbuf, void* recvbuf, integers recvcounts, MPI_Datatype type,
                          MPI_Op op, comm_object& comm) {
  const char* const name = "recvcounts";
  const given_operands given(sendbuf, recvbuf, recvcounts.at(comm.core->rank(), name), type, op, name);
  operands data(given);
  data.in.count = 0;
  for (int rank = 0; rank < comm.core->size(); ++rank)
    data.in.count = checked_sum(data.in.count, arg::count(recvcounts.at(rank, name), name));
  data.take_both(given, comm);
  held_blocks parts;
  for (std::int64_t rank = 0, first = 0; rank < comm.core->size(); first += recvcounts.at(rank++, name))
    parts.append(data.in.items(first, recvcounts.at(rank, name)));
  return scatter_reduced(std::move(data), std::move(parts), comm);
}

collective scan(const given_operands& given, comm_object& comm) {
  operands data(given);
  data.take_both(given, comm);
  return collective_on(comm, [data = std::move(data)](const team& everyone) {
    return algorithm::scan(everyone, data.in, data.out, *data.op);
  });
}

collective exscan(const given_operands& given, comm_object& comm) {
  operands data(given);
  if (comm.core->rank() == 0 && given.in != MPI_IN_PLACE && given.in != given.out) {
    data.take_input(given.in);
  } else {
    data.take_both(given, comm);
  }
  return collective_on(comm, [data = std::move(data)](const team& everyone) {
    return algorithm::exclusive_scan(everyone, data.in, data.out, *data.op);
  });
}

}  // namespace troupe::api
