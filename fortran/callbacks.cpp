#include "fortran/callbacks.hpp"

#include <memory>

#include "fortran/strings.hpp"

// The predefined callbacks, which a program may also call.
#pragma GCC visibility push(default)
extern "C" {

void mpi_null_copy_fn_(int*, int*, void*, void*, void*, int* flag, int* ierror) {
  *flag = 0;
  *ierror = MPI_SUCCESS;
}

void mpi_null_delete_fn_(int*, int*, void*, void*, int* ierror) { *ierror = MPI_SUCCESS; }

void mpi_dup_fn_(int*, int*, int*, const int* in, int* out, int* flag, int* ierror) {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

void mpi_comm_dup_fn_(int*, int*, MPI_Aint*, const MPI_Aint* in, MPI_Aint* out, int* flag, int* ierror) {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

[[gnu::alias("mpi_comm_dup_fn_")]] decltype(mpi_comm_dup_fn_) mpi_type_dup_fn_, mpi_win_dup_fn_;
[[gnu::alias("mpi_null_copy_fn_")]] decltype(mpi_null_copy_fn_) mpi_comm_null_copy_fn_,
    mpi_type_null_copy_fn_, mpi_win_null_copy_fn_;
[[gnu::alias("mpi_null_delete_fn_")]] decltype(mpi_null_delete_fn_) mpi_comm_null_delete_fn_,
    mpi_type_null_delete_fn_, mpi_win_null_delete_fn_;

// Only their addresses matter.
void mpi_conversion_fn_null_() {}
void mpi_conversion_fn_null_c_() {}
}
#pragma GCC visibility pop

namespace troupe::fortran {
namespace {

struct request_callbacks {
  procedure *query, *free, *cancel;
  /// The program's own variable: programs written for MPICH expect a callback to update it.
  const MPI_Aint* state;
};

struct datarep_callbacks {
  procedure *read, *write, *extent;
  MPI_Aint state;
};

template <class Count, procedure* datarep_callbacks::*Direction>
int convert(void* user_buffer, MPI_Datatype type, Count count, void* file_buffer, MPI_Offset position,
            void* state) {
  auto& given = *static_cast<datarep_callbacks*>(state);
  int datatype = to_fortran(type);
  return call_back(given.*Direction, user_buffer, &datatype, &count, file_buffer, &position, &given.state);
}

int extent_in_file(MPI_Datatype type, MPI_Aint* extent, void* state) {
  auto& given = *static_cast<datarep_callbacks*>(state);
  int datatype = to_fortran(type);
  return call_back(given.extent, &datatype, extent, &given.state);
}

template <class Count>
int register_with(auto function, const string_in& name, const datarep_callbacks& given) {
  const auto is_null = [](procedure* conversion) {
    return conversion == mpi_conversion_fn_null_ || conversion == mpi_conversion_fn_null_c_;
  };
  // A representation is never removed.
  auto* const kept = new datarep_callbacks(given);
  const int code = function(
      name.get(), is_null(given.read) ? nullptr : convert<Count, &datarep_callbacks::read>,
      is_null(given.write) ? nullptr : convert<Count, &datarep_callbacks::write>, extent_in_file, kept);
  if (code != MPI_SUCCESS) delete kept;
  return code;
}

}  // namespace

int keyval_create(procedure* copy, procedure* erase, int* key, const int* state) {
  return troupe_fortran_create_keyval(holder::comm, copy, erase, *state, true, key);
}

int attr_put(const int* comm, const int* key, const int* value) {
  return troupe_fortran_set_attr(holder::comm, *comm, *key, *value);
}

int attr_get(const int* comm, const int* key, int* value, int* flag) {
  MPI_Aint wide = 0;
  const int code = comm_get_attr(comm, key, &wide, flag);
  if (code == MPI_SUCCESS && *flag != 0) *value = static_cast<int>(wide);
  return code;
}

int grequest_start(procedure* query, procedure* free, procedure* cancel, const MPI_Aint* state,
                   int* request) {
  auto* const kept = new request_callbacks{query, free, cancel, state};
  const int code = MPI_Grequest_start(
      [](void* own, MPI_Status* status) {
        auto& given = *static_cast<request_callbacks*>(own);
        return call_back(given.query, given.state, status);
      },
      [](void* own) {
        const std::unique_ptr<request_callbacks> given(static_cast<request_callbacks*>(own));
        return call_back(given->free, given->state);
      },
      [](void* own, int is_complete) {
        auto& given = *static_cast<request_callbacks*>(own);
        return call_back(given.cancel, given.state, &is_complete);
      },
      kept, handle_variable<MPI_Request>(request).get());
  if (code != MPI_SUCCESS) delete kept;
  return code;
}

int register_datarep(char* name, procedure* read, procedure* write, procedure* extent, const MPI_Aint* state,
                     std::size_t length) {
  return register_with<int>(MPI_Register_datarep, {name, length}, {read, write, extent, *state});
}

int register_datarep_c(char* name, procedure* read, procedure* write, procedure* extent,
                       const MPI_Aint* state, std::size_t length) {
  return register_with<MPI_Count>(MPI_Register_datarep_c, {name, length}, {read, write, extent, *state});
}

}  // namespace troupe::fortran
