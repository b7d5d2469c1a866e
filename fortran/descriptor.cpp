#include "fortran/descriptor.hpp"

#include <cstdint>

namespace troupe::fortran {
namespace {

/// CFI_cdesc_t. Its header comes with a Fortran compiler, and the fields used here are alike in all of them.
struct c_descriptor {
  char* base;
  std::ptrdiff_t element_size;
  int version;
  std::int8_t rank;
  std::uint8_t type_and_attribute[3];
  struct {
    std::ptrdiff_t lower_bound, extent, stride;
  } dimensions[array_layout::largest_rank];
};

/// That of gfortran 8 and later. Its strides count elements.
struct gfortran_descriptor {
  char* base;
  std::ptrdiff_t offset, element_size;
  int version;
  std::int8_t rank, type;
  std::int16_t attribute;
  std::ptrdiff_t span;
  struct {
    std::ptrdiff_t stride, lower_bound, upper_bound;
  } dimensions[array_layout::largest_rank];
};

/// A C descriptor's type is never zero. gfortran's has the top bytes of the element's size in that place.
bool is_c_descriptor(const void* descriptor) {
  const std::uint8_t* bytes = static_cast<const c_descriptor*>(descriptor)->type_and_attribute;
  return (bytes[0] | bytes[1] | bytes[2]) != 0;
}

}  // namespace

array_layout::array_layout(const void* descriptor) {
  if (is_c_descriptor(descriptor)) {
    const auto* given = static_cast<const c_descriptor*>(descriptor);
    base = given->base;
    element_size = given->element_size;
    rank = static_cast<unsigned char>(given->rank);
    for (int i = 0; i < rank; ++i) dimensions[i] = {given->dimensions[i].extent, given->dimensions[i].stride};
    return;
  }
  const auto* given = static_cast<const gfortran_descriptor*>(descriptor);
  base = given->base;
  element_size = given->element_size;
  rank = static_cast<unsigned char>(given->rank);
  for (int i = 0; i < rank; ++i) {
    const auto [stride, lower_bound, upper_bound] = given->dimensions[i];
    dimensions[i] = {upper_bound - lower_bound + 1, stride * element_size};
  }
}

std::ptrdiff_t array_layout::element_count() const {
  std::ptrdiff_t count = 1;
  for (int i = 0; i < rank; ++i) {
    const std::ptrdiff_t extent = dimensions[i].extent;
    if (extent <= 0) return extent == -1 && i == rank - 1 ? -1 : 0;
    count *= extent;
  }
  return count;
}

bool array_layout::is_contiguous() const {
  if (element_size == 0 || element_count() <= 0) return true;
  std::ptrdiff_t dense = element_size;
  for (int i = 0; i < rank; ++i) {
    if (dimensions[i].extent > 1 && dimensions[i].stride != dense) return false;
    dense *= dimensions[i].extent;
  }
  return true;
}

}  // namespace troupe::fortran
