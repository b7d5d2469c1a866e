// The calls whose callbacks or values follow Fortran's own rules: attributes, generalized requests and data
// representations. Operations and error handlers need nothing, since C passes their arguments by address too.
#pragma once

#include "fortran/arguments.hpp"
#include "mpi_api/fortran_port/fortran_port.hpp"

namespace troupe::fortran {

#define TROUPE_ATTRIBUTE_CALLS(prefix, kind)                                                              \
  inline int prefix##_create_keyval(procedure* copy, procedure* erase, int* key, const MPI_Aint* state) { \
    return troupe_fortran_create_keyval(holder::kind, copy, erase, *state, false, key);                   \
  }                                                                                                       \
  inline int prefix##_set_attr(const int* object, const int* key, const MPI_Aint* value) {                \
    return troupe_fortran_set_attr(holder::kind, *object, *key, *value);                                  \
  }                                                                                                       \
  inline int prefix##_get_attr(const int* object, const int* key, MPI_Aint* value, int* flag) {           \
    return troupe_fortran_get_attr(holder::kind, *object, *key, value, flag);                             \
  }
TROUPE_ATTRIBUTE_CALLS(comm, comm)
TROUPE_ATTRIBUTE_CALLS(type, datatype)
TROUPE_ATTRIBUTE_CALLS(win, win)
#undef TROUPE_ATTRIBUTE_CALLS

// MPI-1's, whose values are INTEGERs.
int keyval_create(procedure* copy, procedure* erase, int* key, const int* state);
int attr_put(const int* comm, const int* key, const int* value);
int attr_get(const int* comm, const int* key, int* value, int* flag);

int grequest_start(procedure* query, procedure* free, procedure* cancel, const MPI_Aint* state, int* request);

int register_datarep(char* name, procedure* read, procedure* write, procedure* extent, const MPI_Aint* state,
                     std::size_t length);
int register_datarep_c(char* name, procedure* read, procedure* write, procedure* extent,
                       const MPI_Aint* state, std::size_t length);

}  // namespace troupe::fortran
