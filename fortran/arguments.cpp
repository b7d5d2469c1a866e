#include "fortran/arguments.hpp"

#include <algorithm>

// The linker warns of a COMMON block that a compiler has aligned more strictly than its definition.
#define TROUPE_DEFINE(type, name) [[gnu::aligned(64)]] type troupe_##name##_
extern "C" {
TROUPE_COMMON_BLOCKS(TROUPE_DEFINE);
}
#undef TROUPE_DEFINE

namespace troupe::fortran {

int peer_count(const int* comm, const void* data) {
  int is_inter = 0, count = 0;
  if (data != &troupe_in_place_ && PMPI_Comm_test_inter(handle<MPI_Comm>(comm), &is_inter) == MPI_SUCCESS)
    (is_inter != 0 ? PMPI_Comm_remote_size : PMPI_Comm_size)(handle<MPI_Comm>(comm), &count);
  return count;
}

int neighbor_count(const int* comm, bool is_outgoing) {
  auto* const members = handle<MPI_Comm>(comm);
  int topology = MPI_UNDEFINED, count = 0, other = 0, is_weighted = 0;
  PMPI_Topo_test(members, &topology);
  switch (topology) {
    case MPI_CART: PMPI_Cartdim_get(members, &count); return 2 * count;
    case MPI_GRAPH:
      PMPI_Comm_rank(members, &other);
      PMPI_Graph_neighbors_count(members, other, &count);
      return count;
    case MPI_DIST_GRAPH:
      PMPI_Dist_graph_neighbors_count(members, &other, &count, &is_weighted);
      return is_outgoing ? count : other;
    default: return 0;
  }
}

void* buffer(void* address) {
  if (address == &troupe_in_place_) return MPI_IN_PLACE;
  if (address == &troupe_bottom_) return MPI_BOTTOM;
  return address == &troupe_buffer_automatic_ ? MPI_BUFFER_AUTOMATIC : address;
}

MPI_Status* status(void* address) {
  const bool is_ignored = address == &troupe_status_ignore_ || address == &troupe_statuses_ignore_ ||
                          address == &troupe_f08_status_ignore_ || address == &troupe_f08_statuses_ignore_;
  return is_ignored ? MPI_STATUS_IGNORE : static_cast<MPI_Status*>(address);
}

int* weights(int* address) {
  if (address == &troupe_unweighted_) return MPI_UNWEIGHTED;
  return address == &troupe_weights_empty_ ? MPI_WEIGHTS_EMPTY : address;
}

widened::widened(const int* numbers, int count) : wide_(new MPI_Aint[std::max(count, 0)]) {
  std::copy_n(numbers, count, wide_);
}

}  // namespace troupe::fortran
