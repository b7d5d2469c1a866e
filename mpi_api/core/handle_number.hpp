// Every handle stands for a number that fits an int, whatever its C type.
//
// In most ABIs it is that number. In Open MPI's, a predefined handle is the address of an object, which holds
// its number. Any other is its number made odd, so that it is never taken for an address.
#pragma once

#include <cstdint>
#include <type_traits>

#include "mpi_types.h"

/// In Open MPI's ABI, the predefined object that has this number, or null.
extern "C" [[gnu::visibility("default")]] void* troupe_predefined_object(unsigned number);

namespace troupe::api {

template <class Handle>
concept object_handle = requires {
  std::remove_pointer_t<Handle>::first_number;
};

/// Predefined objects have numbers below this, and addresses above it.
inline constexpr std::uintptr_t predefined_limit = 0x1000;
/// The part of a predefined object's number that is its handle in Fortran.
inline constexpr unsigned fortran_part = 0xff;
inline constexpr unsigned no_number = ~0U;

template <class Handle>
std::uintptr_t number_of(Handle handle) {
  if constexpr (object_handle<Handle>) {
    const auto bits = reinterpret_cast<std::uintptr_t>(handle);
    if (bits % 2 != 0) return bits / 2;
    return bits >= predefined_limit ? handle->number : no_number;
  } else if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<std::uintptr_t>(handle);
  } else {
    return static_cast<unsigned>(handle);
  }
}

template <class Handle>
Handle handle_of(std::uintptr_t number) {
  if constexpr (object_handle<Handle>) {
    void* const object = number < predefined_limit ? troupe_predefined_object(number) : nullptr;
    if (object != nullptr || number == no_number) return static_cast<Handle>(object);
    return reinterpret_cast<Handle>(2 * number + 1);
  } else if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<Handle>(number);
  } else {
    return static_cast<Handle>(number);
  }
}

/// The INTEGER that Fortran has for the handle of this number.
inline int fortran_number(std::uintptr_t number) {
  return static_cast<int>(object_handle<MPI_Comm> && number < predefined_limit ? number & fortran_part
                                                                               : number);
}

template <class Handle>
int to_fortran(Handle handle) {
  return fortran_number(number_of(handle));
}

template <class Handle>
Handle from_fortran(int integer) {
  auto number = static_cast<unsigned>(integer);
  if constexpr (object_handle<Handle>) {
    if (number <= fortran_part) number += std::remove_pointer_t<Handle>::first_number;
  }
  return handle_of<Handle>(number);
}

}  // namespace troupe::api
