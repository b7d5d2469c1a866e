// Turns Fortran's handles, special constants and indices into C's. Each class here is a temporary in a call
// of a C function, and writes its result back at the end of that statement.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>

// The COMMON blocks of the special constants.
#pragma GCC visibility push(default)
extern "C" {
extern int troupe_bottom_, troupe_in_place_, troupe_buffer_automatic_;
extern int troupe_errcodes_ignore_, troupe_unweighted_, troupe_weights_empty_;
extern char troupe_argv_null_, troupe_argvs_null_;
extern MPI_Status troupe_status_ignore_, troupe_statuses_ignore_;
extern MPI_Status troupe_f08_status_ignore_, troupe_f08_statuses_ignore_;
}
#pragma GCC visibility pop

namespace troupe::fortran {

// So an operation or an error handler in Fortran, given the address of a C handle, finds its INTEGER there.
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
static_assert(sizeof(MPI_Aint) == 8 && sizeof(MPI_Status) == 8 * sizeof(int), "as in modules/common.h.in");

using procedure = void();

/// `ierror` is optional in mpi_f08.
inline void finish(int* ierror, int code) {
  if (ierror != nullptr) *ierror = code;
}

/// Troupe's handles are numbers, so this is MPI_Comm_fromint and its kin, without a call.
template <class Handle>
Handle handle(const int* number) {
  return reinterpret_cast<Handle>(static_cast<std::uintptr_t>(static_cast<unsigned>(*number)));
}
inline int number_of(const void* handle) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(handle));
}

/// It writes only a handle that has changed, since the program may have passed a constant.
template <class Handle>
class handle_variable {
public:
  explicit handle_variable(int* number) : number_(number), handle_(handle<Handle>(number)) {}
  handle_variable(const handle_variable&) = delete;
  ~handle_variable() {
    if (*number_ != number_of(handle_)) *number_ = number_of(handle_);
  }
  Handle* get() { return &handle_; }

private:
  int* number_;
  Handle handle_;
};

class handle_array {
public:
  handle_array(int* numbers, MPI_Count count);
  handle_array(const handle_array&) = delete;
  ~handle_array();
  template <class Handle>
  Handle* as() {
    return reinterpret_cast<Handle*>(handles_);
  }

protected:
  static constexpr int few = 32;
  int* numbers_;
  MPI_Count count_;
  void* nearby_[few];
  void** handles_;
};

/// The lengths of the arrays of datatypes in the w collectives. One that goes with MPI_IN_PLACE has none.
int peer_count(const int* comm, const void* data);
int neighbor_count(const int* comm, bool is_outgoing);

void* buffer(void* address);
MPI_Status* status(void* address);
int* weights(int* address);

class index_from_1 {
public:
  explicit index_from_1(int* index) : index_(index) { *index = MPI_UNDEFINED; }
  index_from_1(const index_from_1&) = delete;
  ~index_from_1() { *index_ += static_cast<int>(*index_ != MPI_UNDEFINED); }
  int* get() { return index_; }

private:
  int* index_;
};

class indices_from_1 {
public:
  indices_from_1(int* indices, int* count) : indices_(indices), count_(count) { *count = 0; }
  indices_from_1(const indices_from_1&) = delete;
  ~indices_from_1() {
    for (int i = 0; i < *count_; ++i) ++indices_[i];
  }
  int* get() { return indices_; }

private:
  int *indices_, *count_;
};

/// An address that MPI-1 gives as an INTEGER. The difference of two stays right if it fits.
class narrowed {
public:
  explicit narrowed(int* result) : result_(result) {}
  narrowed(const narrowed&) = delete;
  ~narrowed() { *result_ = static_cast<int>(wide_); }
  MPI_Aint* get() { return &wide_; }

private:
  int* result_;
  MPI_Aint wide_ = 0;
};

/// Displacements that MPI-1 takes as INTEGERs.
class widened {
public:
  widened(const int* numbers, int count);
  widened(const widened&) = delete;
  ~widened() { delete[] wide_; }
  MPI_Aint* get() { return wide_; }

private:
  MPI_Aint* wide_;
};

/// The address of a detached buffer, which only mpi_f08 has a `result` for.
class detached {
public:
  explicit detached(void* result) : result_(static_cast<void**>(result)) {}
  detached(const detached&) = delete;
  ~detached() {
    if (result_ != nullptr)
      *result_ = address_ == MPI_BUFFER_AUTOMATIC ? &troupe_buffer_automatic_ : address_;
  }
  void* get() { return &address_; }

private:
  void** result_;
  void* address_ = nullptr;
};

}  // namespace troupe::fortran
