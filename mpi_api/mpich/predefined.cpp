// The predefined objects that only the MPICH ABI has.
#include "mpi_api/core/objects.hpp"
#include "mpi_api/datatypes/datatypes.hpp"

namespace troupe::api {
namespace {

[[gnu::constructor]] void define_extra_objects() {
  define_datatype(MPIX_C_FLOAT16, "MPIX_C_FLOAT16", predefined(basic_type::real2_));
  define_bound_markers(MPI_LB, MPI_UB);
  // MPICH's bindings for C++ do the throwing.
  error_handlers.define(
      MPIR_ERRORS_THROW_EXCEPTIONS,
      make_ref<error_handler>(error_handler::policy::return_code, MPIR_ERRORS_THROW_EXCEPTIONS));
}

}  // namespace
}  // namespace troupe::api
