// Arithmetic on sizes and displacements that refuses to overflow.
#pragma once

#include "model/error.hpp"

#include <cstdint>

namespace troupe {

inline std::int64_t checked_sum(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_add_overflow(left, right, &result))
    fail(error_class::value_too_large, "{} plus {} does not fit in 64 bits", left, right);
  return result;
}

inline std::int64_t checked_difference(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_sub_overflow(left, right, &result))
    fail(error_class::value_too_large, "{} minus {} does not fit in 64 bits", left, right);
  return result;
}

inline std::int64_t checked_product(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(left, right, &result))
    fail(error_class::value_too_large, "{} times {} does not fit in 64 bits", left, right);
  return result;
}

/// The nearest multiples of `step`, which is a power of two.
constexpr std::int64_t round_down(std::int64_t value, std::int64_t step) { return value & -step; }
inline std::int64_t round_up(std::int64_t value, std::int64_t step) {
  return round_down(checked_sum(value, step - 1), step);
}

}  // namespace troupe
