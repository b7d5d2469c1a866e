// Gives Fortran's operations and error handlers their handles as INTEGERs.
#include "mpi_api/collectives/user_reduction.hpp"
#include "mpi_api/core/objects.hpp"
#include "mpi_api/fortran_port/fortran_port.hpp"

namespace troupe::fortran {

void troupe_fortran_mark_op(int op) {
  using namespace api;
  const rank_guard guard(the_lock);
  user_function& function =
      static_cast<const user_reduction*>(user_ops.find(from_fortran<MPI_Op>(op)))->function;
  function = [original = std::get<MPI_User_function*>(function)](void* in, void* inout, int* count,
                                                                 const MPI_Datatype* type) {
    int integer = to_fortran(*type);
    original(in, inout, count, reinterpret_cast<MPI_Datatype*>(&integer));
  };
}

void troupe_fortran_mark_errhandler(int errhandler) {
  using namespace api;
  const rank_guard guard(the_lock);
  error_handlers.find(from_fortran<MPI_Errhandler>(errhandler))->convention = [](const handler_call& call,
                                                                                 int& code) {
    int integer = fortran_number(call.subject);
    reinterpret_cast<void (*)(int*, int*)>(call.callback)(&integer, &code);
  };
}

}  // namespace troupe::fortran
