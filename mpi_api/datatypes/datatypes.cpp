#include "mpi_api/datatypes/datatypes.hpp"

#include "mpi_api/core/arguments.hpp"

namespace troupe::api {
namespace {

template <class Stored, class Given>
void append(std::vector<Stored>& list, std::span<const Given> values) {
  list.insert(list.end(), values.begin(), values.end());
}

void define_with_bounds(MPI_Datatype handle, const char* name, const datatype& like,
                        const type_bounds& bounds) {
  const auto type = make_ref<datatype>(like.shape(), like.content(), bounds, true);
  type_record& record = record_of(*type);
  record.handle = handle;
  record.name = name;
  derived_datatypes.define(handle, type);
}

}  // namespace

/// A chain of datatypes, each made from the last, may be too long to destroy by recursion.
type_record::~type_record() {
  static std::vector<ref<const datatype>>* unwinding = nullptr;
  if (unwinding != nullptr) {
    for (ref<const datatype>& part : definition.types) unwinding->push_back(std::move(part));
    return;
  }
  unwinding = &definition.types;
  while (!definition.types.empty()) {
    const ref<const datatype> last = std::move(definition.types.back());
    definition.types.pop_back();
  }
  unwinding = nullptr;
}

type_record& record_of(const datatype& type) {
  if (type.attached() == nullptr) [[unlikely]] {
    auto record = std::make_unique<type_record>();
    if (type.is_predefined()) {
      record->handle = handle_of(type.content().basic);
      record->name = name_of(type.content().basic);
      record->is_committed = record->is_permanent = true;
    }
    type.attach(std::move(record));
  }
  return static_cast<type_record&>(*type.attached());
}

MPI_Datatype handle_of(basic_type type) {
  switch (type) {
#define TROUPE_CASE(constant, value, enumerator) \
  case basic_type::enumerator: return constant;
    TROUPE_DATATYPES(TROUPE_CASE)
#undef TROUPE_CASE
  }
  return MPI_DATATYPE_NULL;
}

void define_datatype(MPI_Datatype handle, const char* name, const datatype& like) {
  define_with_bounds(handle, name, like, like.bounds());
}

void define_bound_markers(MPI_Datatype lower, MPI_Datatype upper) {
  const datatype nothing({}, {basic_type::byte_}, {});
  define_with_bounds(lower, "MPI_LB", nothing, {.is_lower_explicit = true});
  define_with_bounds(upper, "MPI_UB", nothing, {.is_upper_explicit = true});
}

MPI_Datatype publish(const datatype& type) {
  type_record& record = record_of(type);
  if (record.is_permanent) return record.handle;
  if (record.references == 0) record.handle = derived_datatypes.add(&type);
  ++record.references;
  return record.handle;
}

void release(const datatype& type) {
  type_record& record = record_of(type);
  if (record.is_permanent) return;
  if (record.references == 1) record.attributes.erase_all(number_of(record.handle));
  if (--record.references == 0) derived_datatypes.remove(record.handle);
}

type_publisher& type_publisher::integers(std::span<const int> values) {
  append(definition_.integers, values);
  return *this;
}

type_publisher& type_publisher::counts(std::span<const std::int64_t> values) {
  is_large_ ? append(definition_.large_counts, values) : append(definition_.integers, values);
  return *this;
}

type_publisher& type_publisher::addresses(std::span<const std::int64_t> values) {
  is_large_ ? append(definition_.large_counts, values) : append(definition_.addresses, values);
  return *this;
}

type_publisher& type_publisher::from(const datatype& old) {
  definition_.types.emplace_back(&old);
  return *this;
}

type_record& type_publisher::publish(int combiner, const ref<const datatype>& made) {
  type_record& record = record_of(*made);
  record.definition = std::move(definition_);
  record.definition.combiner = combiner;
  *result_ = api::publish(*made);
  return record;
}

std::vector<const datatype*> arg::datatype_list(const MPI_Datatype* handles, std::int64_t length,
                                                const char* name) {
  std::vector<const datatype*> types;
  for (MPI_Datatype handle : array(handles, length, name)) types.push_back(&any_datatype(handle, name));
  return types;
}

}  // namespace troupe::api
