// The private calls and variables that libmpi_cxx, the C++ bindings of Open MPI 4, needs. That library also
// reads and writes a few fields of the objects behind handles, so it is given objects that have room for
// them.
#include <cstring>

#include "mpi_api/collectives/user_reduction.hpp"
#include "mpi_api/core/guarded.hpp"

namespace troupe::api {
namespace {

/// Where the bindings store, in an error handler, a function that throws and one that calls the program's.
constexpr std::size_t thrower_offset = 88, dispatcher_offset = 120;

template <class Function>
Function* function_in(const void* object, std::size_t offset) {
  Function* function = nullptr;
  std::memcpy(&function, static_cast<const char*>(object) + offset, sizeof function);
  return function;
}

void throw_in_cxx(const handler_call& /*call*/, int& code) {
  if (auto* thrower = function_in<void(void*, int*, ...)>(OMPI_ERRORS_THROW_EXCEPTIONS, thrower_offset))
    thrower(nullptr, &code);
}

void dispatch_in_cxx(const handler_call& call, int& code) {
  auto* dispatcher =
      function_in<void(void*, int*, const char*, error_handler::function*)>(call.state, dispatcher_offset);
  call.with_handle([&](void* handle) { dispatcher(handle, &code, "", call.callback); });
}

[[gnu::constructor]] void define_throwing_handler() {
  const auto handler = make_ref<error_handler>(
      +[] {}, error_handler::any_subject);
  handler->convention = throw_in_cxx;
  handler->handle = OMPI_ERRORS_THROW_EXCEPTIONS;
  handler->references = INT_MAX / 2;  // It is never freed.
  error_handlers.define(handler->handle, handler);
}

/// Calls `use` with a handle of that number whose fields can be read.
int with_readable_handle(std::uintptr_t number, auto use) {
  MPI_Comm_object object{static_cast<unsigned>(number)};
  return use(number < predefined_limit ? handle_of<MPI_Comm>(number) : &object);
}

}  // namespace
}  // namespace troupe::api

using namespace troupe;
using namespace troupe::api;

#pragma GCC visibility push(default)
extern "C" {

void ompi_op_set_cxx_callback(MPI_Op op, MPI_User_function* own) {
  const rank_guard guard(the_lock);
  const auto* reduction = dynamic_cast<const user_reduction*>(user_ops.find(op));
  if (reduction == nullptr) return;
  using proxy = void(void*, void*, int*, MPI_Datatype*, MPI_User_function*);
  auto* given = reinterpret_cast<void (*)()>(std::get<MPI_User_function*>(reduction->function));
  reduction->function = [given, own](void* in, void* inout, int* count, MPI_Datatype* type) {
    reinterpret_cast<proxy*>(given)(in, inout, count, type, own);
  };
}

/// `kind` is 1 for communicators, 2 for windows and 3 for files.
MPI_Errhandler ompi_errhandler_create(int kind, error_handler::function* callback, int /*language*/) {
  const rank_guard guard(the_lock);
  using enum handle_kind;
  const auto handler = make_ref<error_handler>(callback, kind == 1 ? comm : kind == 2 ? win : file);
  const auto object = std::make_shared<MPI_Errhandler_object>();
  object->number = number_of(error_handlers.publish(*handler));
  handler->state = object;
  handler->convention = dispatch_in_cxx;
  return handler->handle = object.get();
}

/// `kind` is 1 for communicators, 2 for datatypes and 3 for windows.
int ompi_attr_create_keyval(int kind, copy_callback* copy, delete_callback* erase, int* number, void* state) {
  const auto no_object = [] { return subject_of(no_subject{}); };
  return guarded<true>("MPI::Create_keyval", no_object, [&] {
    using enum handle_kind;
    *number = create_keyval(kind == 1 ? comm : kind == 2 ? datatype : win, copy, erase, state);
    if (kind != 1) return;
    // The bindings look into a communicator for its topology.
    auto& key = find_keyval(*number, "keyval");
    key.call_copy = [&key](std::uintptr_t holder, const attribute_value& value, void*& result, int& is_kept) {
      return with_readable_handle(holder, [&](MPI_Comm handle) {
        return key.on_copy(handle, key.number, key.state, value.bits, &result, &is_kept);
      });
    };
    key.call_delete = [&key](std::uintptr_t holder, const attribute_value& value) {
      return with_readable_handle(
          holder, [&](MPI_Comm handle) { return key.on_delete(handle, key.number, value.bits, key.state); });
    };
  });
}

// The bindings use these only when they are out of memory.
int ompi_errcode_intern_lastused;
void* ompi_errcodes_intern[16];
int ompi_errhandler_invoke(void* /*handler*/, void* /*subject*/, int /*kind*/, int code) { return code; }

/// An empty circular list, to which the bindings append. Its head starts at the third word.
void* ompi_registered_datareps[8] = {
    {}, {}, {}, {}, &ompi_registered_datareps[2], &ompi_registered_datareps[2]};
}
#pragma GCC visibility pop
