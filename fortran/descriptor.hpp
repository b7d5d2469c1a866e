// Where the elements of a Fortran array are, as its compiler describes it for an assumed-rank argument.
#pragma once

#include <cstddef>

namespace troupe::fortran {

struct array_layout {
  /// Takes a CFI_cdesc_t of ISO_Fortran_binding.h, or what gfortran passes to a procedure that is not
  /// BIND(C).
  explicit array_layout(const void* descriptor);

  /// Negative for an assumed-size array.
  [[nodiscard]] std::ptrdiff_t element_count() const;
  [[nodiscard]] bool is_contiguous() const;

  static constexpr int largest_rank = 15;
  struct dimension {
    std::ptrdiff_t extent;
    /// In bytes.
    std::ptrdiff_t stride;
  };

  char* base;
  std::ptrdiff_t element_size;
  int rank;
  dimension dimensions[largest_rank];
};

}  // namespace troupe::fortran
