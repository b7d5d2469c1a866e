// What the C layer keeps with a datatype: its handle, name and attributes, and how it was made.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "model/datatype/datatype.hpp"
#include "mpi_api/communicators/attributes.hpp"

namespace troupe::api {

/// A constructor's arguments, as MPI_Type_get_contents gives them back.
struct type_definition {
  int combiner = MPI_COMBINER_NAMED;
  std::vector<int> integers;
  std::vector<MPI_Aint> addresses;
  std::vector<MPI_Count> large_counts;
  std::vector<ref<const datatype>> types;
};

struct type_record final : datatype::extension {
  ~type_record() override;

  MPI_Datatype handle = MPI_DATATYPE_NULL;
  /// The handle lasts while the program has references to it. The datatype itself may last longer.
  std::int64_t references = 0;
  bool is_committed = false;
  /// Predefined, by name or by a Fortran precision.
  bool is_permanent = false;
  std::string name;
  attribute_list attributes;
  type_definition definition;
};

/// Makes the record if the type has none yet.
type_record& record_of(const datatype& type);
MPI_Datatype handle_of(basic_type type);

/// Makes a predefined datatype that only one ABI has.
void define_datatype(MPI_Datatype handle, const char* name, const datatype& like);
/// MPI-1's MPI_LB and MPI_UB.
void define_bound_markers(MPI_Datatype lower, MPI_Datatype upper);

/// Gives the program a handle, which is a reference that must be released.
MPI_Datatype publish(const datatype& type);
void release(const datatype& type);

/// Notes a constructor's arguments, in order, and then gives the new datatype to the program.
class type_publisher {
public:
  type_publisher(MPI_Datatype& result, bool is_large) : result_(&result), is_large_(is_large) {}

  /// Arguments that are always an int, and those that a _c constructor widens from int or from MPI_Aint.
  type_publisher& integers(std::span<const int> values);
  type_publisher& counts(std::span<const std::int64_t> values);
  type_publisher& addresses(std::span<const std::int64_t> values);
  type_publisher& integers(std::initializer_list<int> values) { return integers(std::span(values)); }
  type_publisher& counts(std::initializer_list<std::int64_t> values) { return counts(std::span(values)); }
  type_publisher& addresses(std::initializer_list<std::int64_t> values) {
    return addresses(std::span(values));
  }
  type_publisher& from(const datatype& old);

  type_record& publish(int combiner, const ref<const datatype>& made);

private:
  MPI_Datatype* result_;
  bool is_large_;
  type_definition definition_;
};

template <class Number>
std::vector<std::int64_t> widened(std::span<const Number> values) {
  return {values.begin(), values.end()};
}

namespace arg {
std::vector<const datatype*> datatype_list(const MPI_Datatype* handles, std::int64_t length,
                                           const char* name);
}

}  // namespace troupe::api
