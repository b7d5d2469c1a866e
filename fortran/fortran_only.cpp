// The procedures of modules/types.f90.in, which C does not have.
#include <cstring>

#include "fortran/arguments.hpp"
#include "fortran/descriptor.hpp"

#pragma GCC visibility push(default)
extern "C" {

#define TROUPE_COMPARISONS(kind)                                                           \
  int troupe_same_##kind##_(const int* left, const int* right) { return *left == *right; } \
  int troupe_other_##kind##_(const int* left, const int* right) { return *left != *right; }
TROUPE_COMPARISONS(comm)
TROUPE_COMPARISONS(datatype)
TROUPE_COMPARISONS(errhandler)
TROUPE_COMPARISONS(file)
TROUPE_COMPARISONS(group)
TROUPE_COMPARISONS(info)
TROUPE_COMPARISONS(message)
TROUPE_COMPARISONS(op)
TROUPE_COMPARISONS(request)
TROUPE_COMPARISONS(session)
TROUPE_COMPARISONS(win)
#undef TROUPE_COMPARISONS

void pmpi_sizeof_(const void* descriptor, int* size, int* ierror) {
  *size = static_cast<int>(troupe::fortran::array_layout(descriptor).element_size);
  troupe::fortran::finish(ierror, MPI_SUCCESS);
}
[[gnu::weak, gnu::alias("pmpi_sizeof_")]] decltype(pmpi_sizeof_) mpi_sizeof_;

/// Its purpose is that the caller's compiler cannot see what it does.
void mpi_f_sync_reg_(void* /*buffer*/) {}

void pmpi_status_f2f08_(const void* from, void* to, int* ierror) {
  std::memcpy(to, from, sizeof(MPI_Status));
  troupe::fortran::finish(ierror, MPI_SUCCESS);
}
[[gnu::weak, gnu::alias("pmpi_status_f2f08_")]] decltype(pmpi_status_f2f08_) mpi_status_f2f08_,
    mpi_status_f082f_, pmpi_status_f082f_;
}
#pragma GCC visibility pop
