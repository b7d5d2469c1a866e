// Turns Fortran's handles, special constants and indices into C's. Each class here is a temporary in a call
// of a C function, and writes its result back at the end of that statement.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>

#include "mpi_api/core/handle_number.hpp"

// The COMMON blocks of the special constants. Open MPI's header names them with another prefix.
#ifndef TROUPE_COMMON_PREFIX
#define TROUPE_COMMON_PREFIX "troupe_"
#endif
#define TROUPE_COMMON_BLOCKS(X)     \
  X(int, bottom);                   \
  X(int, in_place);                 \
  X(int, buffer_automatic);         \
  X(int, errcodes_ignore);          \
  X(int, unweighted);               \
  X(int, weights_empty);            \
  X(char, argv_null);               \
  X(char, argvs_null);              \
  X(MPI_Status, status_ignore);     \
  X(MPI_Status, statuses_ignore);   \
  X(MPI_Status, f08_status_ignore); \
  X(MPI_Status, f08_statuses_ignore)
#define TROUPE_DECLARE(type, name) \
  extern "C" [[gnu::visibility("default")]] type troupe_##name##_ asm(TROUPE_COMMON_PREFIX #name "_")
TROUPE_COMMON_BLOCKS(TROUPE_DECLARE);
#undef TROUPE_DECLARE

namespace troupe::fortran {

// So in the standard ABI an operation or an error handler in Fortran, given the address of a C handle, finds
// its INTEGER there.
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
static_assert(sizeof(MPI_Aint) == 8, "as in modules/common.h.in");

using procedure = void();

/// `ierror` is optional in mpi_f08.
inline void finish(int* ierror, int code) {
  if (ierror != nullptr) *ierror = code;
}

template <class Handle>
Handle handle(const int* number) {
  return api::from_fortran<Handle>(*number);
}
using api::to_fortran;

/// It writes only a handle that has changed, since the program may have passed a constant.
template <class Handle>
class handle_variable {
public:
  explicit handle_variable(int* number) : number_(number), handle_(handle<Handle>(number)) {}
  handle_variable(const handle_variable&) = delete;
  ~handle_variable() {
    if (*number_ != to_fortran(handle_)) *number_ = to_fortran(handle_);
  }
  Handle* get() { return &handle_; }

private:
  int* number_;
  Handle handle_;
};

template <class Handle>
class handle_array {
public:
  [[gnu::noinline]] handle_array(int* numbers, MPI_Count count)
      : numbers_(numbers), count_(count), handles_(count <= few ? nearby_ : new Handle[count]) {
    for (MPI_Count i = 0; i < count; ++i) handles_[i] = handle<Handle>(numbers + i);
  }
  handle_array(const handle_array&) = delete;
  [[gnu::noinline]] ~handle_array() {
    for (MPI_Count i = 0; i < count_; ++i) {
      if (numbers_[i] != to_fortran(handles_[i])) numbers_[i] = to_fortran(handles_[i]);
    }
    if (handles_ != nearby_) delete[] handles_;
  }
  Handle* get() { return handles_; }

protected:
  static constexpr int few = 32;
  int* numbers_;
  MPI_Count count_;
  Handle nearby_[few];
  Handle* handles_;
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
