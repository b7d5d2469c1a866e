// The loops are chosen by switches, not tables of pointers, which every rank would have to relocate.
#include "model/reduction/reduction_kernels.hpp"

#include "model/datatype/wide_numbers.hpp"

#if defined(__x86_64__) && __has_include(<sys/platform/x86.h>)
// From 2.33 on, glibc has asked the processor already, which is slow in a virtual machine.
#include <sys/platform/x86.h>
#define HAS_FEATURE(for_glibc, for_compiler) CPU_FEATURE_ACTIVE(for_glibc)
#else
#define HAS_FEATURE(for_glibc, for_compiler) __builtin_cpu_supports(for_compiler)
#endif

#include <cstring>
#include <type_traits>

namespace troupe {
namespace {

template <class Value>
struct [[gnu::packed, gnu::may_alias]] unaligned {
  Value value;
};

template <class Number, class Operation>
[[gnu::always_inline]] inline void vector_loop(const operands& data, Operation operation) {
  const auto* left = reinterpret_cast<const unaligned<Number>*>(data.left);
  const auto* right = reinterpret_cast<const unaligned<Number>*>(data.right);
  auto* result = reinterpret_cast<unaligned<Number>*>(data.result);
  const std::size_t count = data.bytes / sizeof(Number);
#pragma omp simd
  for (std::size_t index = 0; index < count; ++index)
    result[index].value = static_cast<Number>(operation(left[index].value, right[index].value));
}

template <class Value, class Operation>
[[gnu::noinline]] void scalar_loop(const operands& data, Operation operation) {
  for (std::size_t done = 0; done < data.bytes; done += sizeof(Value)) {
    Value left, right;
    std::memcpy(&left, data.left + done, sizeof(Value));
    std::memcpy(&right, data.right + done, sizeof(Value));
    const auto result = static_cast<Value>(operation(left, right));
    std::memcpy(data.result + done, &result, sizeof(Value));
  }
}

#if defined(__x86_64__)
template <class Number, class Operation>
[[gnu::target("avx2")]] void avx2_loop(const operands& data, Operation operation) {
  vector_loop<Number>(data, operation);
}

template <class Number, class Operation>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] void avx512_loop(const operands& data,
                                                                       Operation operation) {
  vector_loop<Number>(data, operation);
}
#endif

template <class Number, class Operation>
void loop(const operands& data, Operation operation) {
  if constexpr (std::is_arithmetic_v<Number> && sizeof(Number) <= 8) {
#if defined(__x86_64__)
    if (data.unit == vector_unit::avx512) return avx512_loop<Number>(data, operation);
    if (data.unit == vector_unit::avx2) return avx2_loop<Number>(data, operation);
#endif
    vector_loop<Number>(data, operation);
  } else {
    scalar_loop<Number>(data, operation);
  }
}

template <class Number>
void reduce_by_order(basic_op op, const operands& data) {
  if (op == basic_op::min) return loop<Number>(data, [](Number a, Number b) { return a < b ? a : b; });
  return loop<Number>(data, [](Number a, Number b) { return a > b ? a : b; });
}

template <class Real>
void reduce_reals(basic_op op, const operands& data) {
  if (op == basic_op::sum) return loop<Real>(data, [](Real a, Real b) { return a + b; });
  if (op == basic_op::prod) return loop<Real>(data, [](Real a, Real b) { return a * b; });
  return reduce_by_order<Real>(op, data);
}

/// Only the order depends on the sign. The rest is done unsigned, where overflow wraps around.
template <class Signed, class Bits>
void reduce_integers(basic_op op, bool is_signed, const operands& data) {
  switch (op) {
    case basic_op::sum: return loop<Bits>(data, [](Bits a, Bits b) { return a + b; });
    case basic_op::prod: return loop<Bits>(data, [](Bits a, Bits b) { return 1U * a * b; });
    case basic_op::land: return loop<Bits>(data, [](Bits a, Bits b) { return a != 0 && b != 0; });
    case basic_op::lor: return loop<Bits>(data, [](Bits a, Bits b) { return (a | b) != 0; });
    case basic_op::lxor: return loop<Bits>(data, [](Bits a, Bits b) { return (a != 0) != (b != 0); });
    default: return is_signed ? reduce_by_order<Signed>(op, data) : reduce_by_order<Bits>(op, data);
  }
}

void reduce_numbers(basic_op op, number_format format, const operands& data) {
  using octet = std::uint8_t;
  if (op == basic_op::band) return loop<octet>(data, [](octet a, octet b) { return a & b; });
  if (op == basic_op::bor) return loop<octet>(data, [](octet a, octet b) { return a | b; });
  if (op == basic_op::bxor) return loop<octet>(data, [](octet a, octet b) { return a ^ b; });
  const bool is_signed = format < number_format::uint8;
  switch (format) {
    case number_format::int8:
    case number_format::uint8: return reduce_integers<std::int8_t, std::uint8_t>(op, is_signed, data);
    case number_format::int16:
    case number_format::uint16: return reduce_integers<std::int16_t, std::uint16_t>(op, is_signed, data);
    case number_format::int32:
    case number_format::uint32: return reduce_integers<std::int32_t, std::uint32_t>(op, is_signed, data);
    case number_format::int64:
    case number_format::uint64: return reduce_integers<std::int64_t, std::uint64_t>(op, is_signed, data);
    case number_format::real32: return reduce_reals<float>(op, data);
    case number_format::real64: return reduce_reals<double>(op, data);
    case number_format::long_double: return reduce_reals<long double>(op, data);
    case number_format::int128: return reduce_integers<int128, uint128>(op, is_signed, data);
    case number_format::real16: return reduce_reals<real16>(op, data);
    case number_format::real128: return reduce_reals<real128>(op, data);
  }
}

template <class Real>
void multiply_complex(const operands& data) {
  struct complex {
    Real real, imaginary;
  };
  scalar_loop<complex>(data, [](const complex& a, const complex& b) {
    return complex{a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
  });
}

void multiply_complex(number_format format, const operands& data) {
  switch (format) {
    case number_format::real16: return multiply_complex<real16>(data);
    case number_format::real32: return multiply_complex<float>(data);
    case number_format::real64: return multiply_complex<double>(data);
    case number_format::real128: return multiply_complex<real128>(data);
    default: return multiply_complex<long double>(data);
  }
}

template <class Value, class Index = int>
void locate(basic_op op, const operands& data) {
  struct [[gnu::packed, gnu::may_alias]] pair {
    Value value;
    Index index;
  };
  const auto* left = reinterpret_cast<const pair*>(data.left);
  const auto* right = reinterpret_cast<const pair*>(data.right);
  auto* result = reinterpret_cast<pair*>(data.result);
  for (std::size_t count = data.bytes / sizeof(pair); count > 0; --count, ++left, ++right, ++result) {
    const bool is_better = op == basic_op::minloc ? left->value < right->value : left->value > right->value;
    *result = is_better || (left->value == right->value && left->index < right->index) ? *left : *right;
  }
}

void locate(basic_op op, basic_type type, const operands& data) {
  switch (type) {
    case basic_type::float_int_: return locate<float>(op, data);
    case basic_type::double_int_: return locate<double>(op, data);
    case basic_type::long_int_: return locate<long>(op, data);
    case basic_type::short_int_: return locate<short>(op, data);
    case basic_type::long_double_int_: return locate<long double>(op, data);
    case basic_type::two_real_: return locate<float, float>(op, data);
    case basic_type::two_double_precision_: return locate<double, double>(op, data);
    default: return locate<int>(op, data);
  }
}

/// Working on the bits keeps whichever pattern the user's compiler has for true.
basic_op bitwise_twin(basic_op op) {
  if (op == basic_op::land) return basic_op::band;
  return op == basic_op::lor ? basic_op::bor : basic_op::bxor;
}

}  // namespace

vector_unit widest_vector_unit() {
#if defined(__x86_64__)
  if (HAS_FEATURE(AVX512BW, "avx512bw") && HAS_FEATURE(AVX512DQ, "avx512dq") &&
      HAS_FEATURE(AVX512VL, "avx512vl"))
    return vector_unit::avx512;
  if (HAS_FEATURE(AVX2, "avx2")) return vector_unit::avx2;
#endif
  return vector_unit::portable;
}

void reduce_packed(basic_op op, basic_type type, const operands& data) {
  const basic_traits& traits = traits_of(type);
  if (traits.family == type_family::pair) return locate(op, type, data);
  if (traits.family == type_family::complex && op == basic_op::prod)
    return multiply_complex(traits.format, data);
  reduce_numbers(traits.family == type_family::logical ? bitwise_twin(op) : op, traits.format, data);
}

}  // namespace troupe
