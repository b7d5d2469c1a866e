#include "mpi_api/fortran_port/fortran_port.hpp"

#include "calls/attributes.hpp"
#include "calls/windows.hpp"
#include "mpi_api/core/guarded.hpp"
#include "mpi_api/datatypes/datatypes.hpp"
#include "mpi_api/init/session.hpp"
#include "mpi_api/io/files.hpp"

namespace troupe::fortran {
namespace {

using api::from_fortran;

int guarded_on(const char* call, holder kind, int object, auto body) {
  using namespace api;
  const auto subject = [&]() -> error_subject* {
    switch (kind) {
      case holder::comm: return subject_of(from_fortran<MPI_Comm>(object));
      case holder::win: return subject_of(from_fortran<MPI_Win>(object));
      case holder::file: return subject_of(from_fortran<MPI_File>(object));
      case holder::session: return subject_of(from_fortran<MPI_Session>(object));
      default: return subject_of(no_subject{});
    }
  };
  return guarded<true>(call, subject, body);
}

/// What differs between the attributes of communicators, datatypes and windows.
struct attribute_family {
  api::handle_kind holders;
  const char *create, *set, *get, *key;
};

attribute_family family_of(holder kind) {
  using enum api::handle_kind;
  if (kind == holder::comm)
    return {comm, "MPI_Comm_create_keyval", "MPI_Comm_set_attr", "MPI_Comm_get_attr", "comm_keyval"};
  if (kind == holder::win)
    return {win, "MPI_Win_create_keyval", "MPI_Win_set_attr", "MPI_Win_get_attr", "win_keyval"};
  return {datatype, "MPI_Type_create_keyval", "MPI_Type_set_attr", "MPI_Type_get_attr", "type_keyval"};
}

api::attribute_list& attributes_of(holder kind, int object) {
  using namespace api;
  if (kind == holder::comm) return comms.at(from_fortran<MPI_Comm>(object), "comm").attributes;
  if (kind == holder::win) return windows.at(from_fortran<MPI_Win>(object), "win").attributes;
  return record_of(arg::any_datatype(from_fortran<MPI_Datatype>(object), "datatype")).attributes;
}

std::uintptr_t number_of(holder kind, int object) {
  if (kind == holder::comm) return api::number_of(from_fortran<MPI_Comm>(object));
  if (kind == holder::win) return api::number_of(from_fortran<MPI_Win>(object));
  return api::number_of(from_fortran<MPI_Datatype>(object));
}

template <class Integer>
void call_as_fortran(api::keyval& key, void (*copy)(), void (*erase)(), Integer state) {
  const auto integer = [](const api::attribute_value& value) {
    return static_cast<Integer>(reinterpret_cast<std::intptr_t>(value.bits));
  };
  key.call_copy = [=, number = key.number](std::uintptr_t object, const api::attribute_value& value,
                                           void*& result, int& is_kept) mutable {
    int handle = api::fortran_number(object);
    Integer in = integer(value), out = 0;
    const int code = call_back(copy, &handle, &number, &state, &in, &out, &is_kept);
    result = reinterpret_cast<void*>(static_cast<std::intptr_t>(out));
    return code;
  };
  key.call_delete = [=, number = key.number](std::uintptr_t object,
                                             const api::attribute_value& value) mutable {
    int handle = api::fortran_number(object);
    Integer in = integer(value);
    return call_back(erase, &handle, &number, &in, &state);
  };
}

}  // namespace

int troupe_fortran_create_keyval(holder kind, void (*copy)(), void (*erase)(), std::intptr_t state,
                                 bool is_narrow, int* key) {
  const attribute_family family = family_of(kind);
  return guarded_on(family.create, holder::none, 0, [&] {
    *key = api::create_keyval(family.holders, reinterpret_cast<api::copy_callback*>(copy),
                              reinterpret_cast<api::delete_callback*>(erase), nullptr);
    api::keyval& made = api::find_keyval(*key, family.key);
    is_narrow ? call_as_fortran(made, copy, erase, static_cast<int>(state))
              : call_as_fortran(made, copy, erase, state);
  });
}

int troupe_fortran_set_attr(holder kind, int object, int key, std::intptr_t value) {
  const attribute_family family = family_of(kind);
  return guarded_on(family.set, kind, object, [&] {
    attributes_of(kind, object)
        .set(number_of(kind, object), api::find_keyval(key, family.holders, family.key),
             reinterpret_cast<void*>(value), true);
  });
}

int troupe_fortran_get_attr(holder kind, int object, int key, std::intptr_t* value, int* flag) {
  using namespace api;
  const attribute_family family = family_of(kind);
  return guarded_on(family.get, kind, object, [&] {
    attribute_list& attributes = attributes_of(kind, object);
    void* found = nullptr;
    if (kind == holder::comm)
      comm_get_attr(*comms.find(from_fortran<MPI_Comm>(object)), key, found, *flag);
    else if (kind == holder::win)
      win_get_attr(*windows.find(from_fortran<MPI_Win>(object)), key, found, *flag);
    else
      attributes.get(find_keyval(key, family.holders, family.key), found, *flag);
    if (*flag == 0) return;
    // Where C is given the address of a number, Fortran is given the number.
    if (is_own_key(key) || key == MPI_WIN_BASE)
      *value = reinterpret_cast<std::intptr_t>(key == MPI_WIN_BASE ? found : attributes.find(key)->bits);
    else
      *value = key == MPI_WIN_SIZE ? *static_cast<MPI_Aint*>(found) : *static_cast<int*>(found);
  });
}

int troupe_fortran_refuse(const char* call, holder kind, int object, const char* cause) {
  return guarded_on(call, kind, object, [&] { fail(error_class::buffer, "{}", cause); });
}

}  // namespace troupe::fortran
