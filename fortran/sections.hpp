// Buffers that are array sections. MPI must treat one as if its elements were side by side.
#pragma once

#include "fortran/arguments.hpp"
#include "mpi_api/fortran_port/fortran_port.hpp"

namespace troupe::fortran {

/// What a call needs of its buffers.
enum class buffer_use {
  /// Only the first element.
  address,
  call,
  request,
  /// Until some later call, as in one-sided communication. So no copy can stand in for the buffer.
  unbounded
};

/// The buffers of one call. A section that is not contiguous is described by a datatype, or else copied.
class sections {
public:
  explicit sections(buffer_use use) : use_(use) {}
  sections(const sections&) = delete;
  ~sections();

  /// Gives the address to pass for it.
  void* add(const void* descriptor, bool is_written);
  /// The same, but it may point `count` and `datatype` to others.
  void* add(const void* descriptor, bool is_written, int*& count, int*& datatype);
  void* add(const void* descriptor, bool is_written, MPI_Count*& count, int*& datatype);

  /// Why the call must not be made, or null.
  [[nodiscard]] const char* problem() const { return problem_; }
  /// After a call that makes a request, which then owns the copies.
  void follow(int code, const int* request);

private:
  class copies;

  bool describe(const void* descriptor, MPI_Count count, int*& datatype);

  buffer_use use_;
  const char* problem_ = nullptr;
  copies* copies_ = nullptr;
  /// No call has more than two buffers with a count and a datatype.
  int datatypes_[2];
  int datatype_count_ = 0;
  int one_ = 1;
  MPI_Count large_one_ = 1;
};

}  // namespace troupe::fortran
