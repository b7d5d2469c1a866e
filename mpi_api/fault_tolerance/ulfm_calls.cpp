// The calls of ULFM that need no agreement. communicators/constructor_calls.cpp has agree and shrink.
#include "calls/failures.hpp"
#include "mpi_api/fault_tolerance/healing.hpp"

namespace troupe::api {
namespace {

/// A program may ask in a loop, so each question makes progress.
communicator& up_to_date(comm_object& comm) {
  this_rank().progress().poll_or_yield();
  return *comm.core;
}

MPI_Group first_failures(const communicator& comm, std::size_t count) {
  if (count > 0) comm.owner().tolerance().report_failures();
  const auto first = comm.failures().begin();
  return publish(make_ref<group>(std::vector(first, first + static_cast<std::ptrdiff_t>(count))));
}

}  // namespace

void comm_revoke(comm_object& comm) {
  go_back_if_of_body(*comm.core);
  informed_rank();
  comm.core->revoke();
}

void comm_is_revoked(comm_object& comm, int& flag) { flag = static_cast<int>(up_to_date(comm).is_revoked()); }

void comm_get_failed(comm_object& comm, MPI_Group& failed) {
  const communicator& core = up_to_date(comm);
  failed = first_failures(core, core.failures().size());
}

void comm_ack_failed(comm_object& comm, int num_to_ack, int& num_acked) {
  communicator& core = up_to_date(comm);
  core.acknowledge(num_to_ack);
  num_acked = static_cast<int>(core.acknowledged());
  if (num_acked > 0) core.owner().tolerance().report_failures();
}

void comm_failure_ack(comm_object& comm) {
  int num_acked = 0;
  comm_ack_failed(comm, INT_MAX, num_acked);
}

void comm_failure_get_acked(comm_object& comm, MPI_Group& failed) {
  failed = first_failures(*comm.core, comm.core->acknowledged());
}

}  // namespace troupe::api
