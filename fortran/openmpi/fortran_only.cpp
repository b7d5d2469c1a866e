// The procedures of Open MPI's Fortran library that C does not have.
#include <cstring>

#include "fortran/arguments.hpp"

#pragma GCC visibility push(default)
extern "C" {

/// Its purpose is that the caller's compiler cannot see what it does.
void ompi_f_sync_reg_f(void* /*buffer*/) {}
[[gnu::weak, gnu::alias("ompi_f_sync_reg_f")]] decltype(ompi_f_sync_reg_f) mpi_f_sync_reg_, pmpi_f_sync_reg_;

void ompi_status_f2f08_f(const void* from, void* to, int* ierror) {
  std::memcpy(to, from, sizeof(MPI_Status));
  troupe::fortran::finish(ierror, MPI_SUCCESS);
}
[[gnu::weak, gnu::alias("ompi_status_f2f08_f")]] decltype(ompi_status_f2f08_f) ompi_status_f082f_f,
    mpi_status_f2f08_, pmpi_status_f2f08_, mpi_status_f082f_, pmpi_status_f082f_;
}
#pragma GCC visibility pop
