// What mpi4py hides from a program, and would keep it waiting for ever after a failure.
#pragma once

#include "mpi_api/core/objects.hpp"

namespace troupe::api {

/// mpi4py reduces objects with messages on communicators of its own, which it makes straight into an
/// attribute of the program's. If the new communicator at `place` is such a one, it is revoked with the
/// program's.
void link_hidden_communicator(const comm_object& parent, const MPI_Comm& place);

/// Whether this is a Python that has imported mpi4py.futures. It waits for Python's lock.
bool has_python_pool();

}  // namespace troupe::api
