// The private interface through which the Fortran library does what the C functions cannot.
#pragma once

#include <cstdint>

namespace troupe::fortran {

/// The kind of object that a handle stands for.
enum class holder { none, comm, datatype, win, file, session };

/// Fortran's callbacks take each argument by address, and give their code in a last one.
template <class... Arguments>
int call_back(void (*function)(), Arguments*... arguments) {
  int code = 0;
  reinterpret_cast<void (*)(Arguments * ..., int*)>(function)(arguments..., &code);
  return code;
}

// Each returns an MPI error code, after calling an error handler.
#pragma GCC visibility push(default)
extern "C" {

/// The callbacks are Fortran's. With `is_narrow` their values are INTEGERs, as in MPI-1.
int troupe_fortran_create_keyval(holder kind, void (*copy)(), void (*erase)(), std::intptr_t state,
                                 bool is_narrow, int* key);
/// Fortran's attributes are integers, of which C is given the address (MPI 5.0, "Language Interoperability").
int troupe_fortran_set_attr(holder kind, int object, int key, std::intptr_t value);
int troupe_fortran_get_attr(holder kind, int object, int key, std::intptr_t* value, int* flag);
/// Raises MPI_ERR_BUFFER on the object.
int troupe_fortran_refuse(const char* call, holder kind, int object, const char* cause);

// Only in Open MPI's ABI, where C's handle is not Fortran's: these say that the callback is Fortran's.
void troupe_fortran_mark_op(int op);
void troupe_fortran_mark_errhandler(int errhandler);
}
#pragma GCC visibility pop

}  // namespace troupe::fortran
