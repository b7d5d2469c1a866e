// The checks behind the kinds in common.table. Each names the argument that it refuses.
#pragma once

#include <climits>
#include <span>
#include <string_view>

#include "constant_lists.hpp"
#include "mpi_api/core/objects.hpp"

namespace troupe::api {

inline constexpr int largest_tag = INT_MAX;

/// A result that is an int or, in a _c function, an MPI_Count.
class count_result {
public:
  explicit count_result(int& narrow) : narrow_(&narrow) {}
  explicit count_result(MPI_Count& wide) : wide_(&wide) {}

  [[nodiscard]] std::int64_t get() const { return wide_ != nullptr ? *wide_ : *narrow_; }
  /// A value that does not fit becomes MPI_UNDEFINED.
  void set(std::int64_t value) const {
    if (wide_ != nullptr) {
      *wide_ = value;
    } else {
      *narrow_ = value > INT_MAX ? MPI_UNDEFINED : static_cast<int>(value);
    }
  }

private:
  int* narrow_ = nullptr;
  MPI_Count* wide_ = nullptr;
};

/// Copies as much as fits, with a terminator, and gives its length.
int copy_text(std::string_view text, char* into, std::size_t capacity);

[[gnu::always_inline]] inline std::optional<basic_type> basic_type_of(MPI_Datatype handle) {
  switch (number_of(handle)) {
#define TROUPE_CASE(constant, value, enumerator) \
  case value: return basic_type::enumerator;
    TROUPE_DATATYPES(TROUPE_CASE)
#undef TROUPE_CASE
    default: return std::nullopt;
  }
}

namespace arg {

/// Nothing is mapped below this. A predefined handle that is passed in place of its address falls there.
inline constexpr std::uintptr_t lowest_address = 4096;

template <class Value>
Value& deref(Value* pointer, const char* name) {
  if (reinterpret_cast<std::uintptr_t>(pointer) < lowest_address)
    fail(error_class::arg, "{} is {}", name, pointer == nullptr ? "a null pointer" : "no address");
  return *pointer;
}

inline int natural(int value, const char* name) {
  if (value < 0) fail(error_class::arg, "{} is {}, but must not be negative", name, value);
  return value;
}

inline std::int64_t count(std::int64_t value, const char* name) {
  if (value < 0) fail(error_class::count, "{} is {}, but must not be negative", name, value);
  return value;
}

inline int tag(int value, const char* name) {
  if (value < 0) fail(error_class::tag, "{} is {}, but a tag must not be negative", name, value);
  return value;
}

int thread_level(int value, const char* name);

inline std::string_view string(const char* text, const char* name) { return &deref(text, name); }

template <class Element>
std::span<Element> array(Element* first, std::int64_t length, const char* name) {
  if (length <= 0) return {};
  return {&deref(first, name), static_cast<std::size_t>(length)};
}

/// Null if the program wants no status.
template <class Status>
Status* status(Status* pointer) {
  return pointer == MPI_STATUS_IGNORE ? nullptr : pointer;
}

comm_object& intracomm(MPI_Comm handle, const char* name);
comm_object& intercomm(MPI_Comm handle, const char* name);
const reduction& op(MPI_Op handle, const char* name);
/// MPI_INFO_NULL gives no hints.
const info& hints(MPI_Info handle, const char* name);
const info& existing_info(MPI_Info handle, const char* name);
/// One that the program may change.
info& own_info(MPI_Info handle, const char* name);

const datatype& any_datatype(MPI_Datatype handle, const char* name);
const datatype& committed_derived_datatype(MPI_Datatype handle, const char* name);

[[gnu::always_inline]] inline const datatype& committed_datatype(MPI_Datatype handle, const char* name) {
  const auto basic = basic_type_of(handle);
  return basic ? predefined(*basic) : committed_derived_datatype(handle, name);
}

/// Refuses a null pointer, unless the type has absolute addresses, and MPI_IN_PLACE.
[[gnu::cold]] void check_special_address(const buffer& data, const char* name);

// Inlined, since a buffer that is returned through memory is copied with loads that must wait for its stores.
[[gnu::always_inline]] inline buffer typed_buffer(const void* base, std::int64_t items, const datatype& type,
                                                  const char* name) {
  auto* const start = static_cast<std::byte*>(const_cast<void*>(base));
  if (std::int64_t bytes = 0; __builtin_mul_overflow(items, type.size(), &bytes)) {
    fail(error_class::count, "{} has more bytes than an MPI_Count can hold", name);
  }
  if (base == nullptr || base == MPI_IN_PLACE) [[unlikely]]
    check_special_address({start, items, &type}, name);
  return {start, items, &type};
}

[[gnu::always_inline]] inline buffer typed_buffer(const void* base, std::int64_t items, MPI_Datatype type,
                                                  const char* name, const char* count_name,
                                                  const char* type_name) {
  // Programs send empty messages with no datatype, although the standard wants one even then.
  if (count(items, count_name) == 0 && type == MPI_DATATYPE_NULL) return raw_bytes(nullptr, 0);
  return typed_buffer(base, items, committed_datatype(type, type_name), name);
}

}  // namespace arg
}  // namespace troupe::api
