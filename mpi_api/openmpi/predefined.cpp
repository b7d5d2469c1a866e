// The variables and predefined callbacks of Open MPI's ABI, and the datatypes that only it has.
#include "calls/extensions.hpp"
#include "model/datatype/type_constructors.hpp"
#include "mpi_api/datatypes/datatypes.hpp"

namespace troupe::api {
namespace {

[[gnu::constructor]] void define_extra_datatypes() {
  using enum basic_type;
  define_bound_markers(MPI_LB, MPI_UB);
  define_datatype(MPI_2COMPLEX, "MPI_2COMPLEX", *make_contiguous(2, predefined(complex_)));
  define_datatype(MPI_2DOUBLE_COMPLEX, "MPI_2DOUBLE_COMPLEX",
                  *make_contiguous(2, predefined(double_complex_)));
  define_datatype(MPIX_SHORT_FLOAT, "MPIX_SHORT_FLOAT", predefined(real2_));
  define_datatype(MPIX_C_SHORT_FLOAT_COMPLEX, "MPIX_C_SHORT_FLOAT_COMPLEX", predefined(complex4_));
  define_datatype(MPIX_CXX_SHORT_FLOAT_COMPLEX, "MPIX_CXX_SHORT_FLOAT_COMPLEX", predefined(complex4_));
}

constexpr unsigned datatype_number(basic_type type) {
#define TROUPE_CASE(constant, value, enumerator) \
  if (type == basic_type::enumerator) return value;
  TROUPE_DATATYPES(TROUPE_CASE)
#undef TROUPE_CASE
  return no_number;
}

}  // namespace

int supports_gpu() { return 0; }

}  // namespace troupe::api

// NOLINTBEGIN(readability-identifier-naming): the ABI has named them.
#pragma GCC visibility push(default)
extern "C" {

#define TROUPE_DEFINE(type, variable, number) type variable{number};
TROUPE_OBJECTS(TROUPE_DEFINE)
#undef TROUPE_DEFINE

// Other names for two datatypes, and one for those that a build lacks.
MPI_Datatype_object ompi_mpi_c_complex{troupe::api::datatype_number(troupe::basic_type::c_float_complex_)},
    ompi_mpi_ldblcplex{troupe::api::datatype_number(troupe::basic_type::c_long_double_complex_)},
    ompi_mpi_unavailable{troupe::api::no_number};

void* troupe_predefined_object(unsigned number) {
  switch (number) {
#define TROUPE_CASE(type, variable, value) \
  case value: return &(variable);
    TROUPE_OBJECTS(TROUPE_CASE)
#undef TROUPE_CASE
    default: return nullptr;
  }
}

// Two of Fortran's COMMON blocks. The first definition that is loaded serves both libraries and the program.
[[gnu::aligned(64)]] MPI_Status mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_;
MPI_Status *MPI_F_STATUS_IGNORE = &mpi_fortran_status_ignore_,
           *MPI_F08_STATUS_IGNORE = &mpi_fortran_status_ignore_,
           *MPI_F_STATUSES_IGNORE = &mpi_fortran_statuses_ignore_,
           *MPI_F08_STATUSES_IGNORE = &mpi_fortran_statuses_ignore_;

int OMPI_C_MPI_DUP_FN(MPI_Comm /*holder*/, int /*keyval*/, void* /*state*/, void* in, void* out, int* flag) {
  *static_cast<void**>(out) = in;
  *flag = 1;
  return MPI_SUCCESS;
}

int OMPI_C_MPI_NULL_COPY_FN(MPI_Comm, int, void*, void*, void*, int* flag) {
  *flag = 0;
  return MPI_SUCCESS;
}

int OMPI_C_MPI_NULL_DELETE_FN(MPI_Comm, int, void*, void*) { return MPI_SUCCESS; }

#define TROUPE_FOR_EACH_HOLDER(name)                                                      \
  [[gnu::alias("OMPI_C_MPI_" #name)]] decltype(OMPI_C_MPI_##name) OMPI_C_MPI_COMM_##name, \
      OMPI_C_MPI_TYPE_##name, OMPI_C_MPI_WIN_##name
TROUPE_FOR_EACH_HOLDER(DUP_FN);
TROUPE_FOR_EACH_HOLDER(NULL_COPY_FN);
TROUPE_FOR_EACH_HOLDER(NULL_DELETE_FN);
#undef TROUPE_FOR_EACH_HOLDER
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
