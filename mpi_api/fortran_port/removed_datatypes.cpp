// The datatypes that the standard ABI has for Fortran alone.
#include "mpi_api/datatypes/datatypes.hpp"

namespace troupe::api {
namespace {

[[gnu::constructor]] void define_removed_datatypes() { define_bound_markers(MPI_LB, MPI_UB); }

}  // namespace
}  // namespace troupe::api
