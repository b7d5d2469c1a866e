#include "mpi_api/errors/error_handler.hpp"

#include "actors/rank/rank_actor.hpp"
#include "constant_lists.hpp"
#include "mpi_api/init/process.hpp"

namespace troupe::api {

constinit error_handler_table error_handlers;

void call_as_in_c(const handler_call& call, int& code) {
  call.with_handle(
      [&](void* handle) { reinterpret_cast<void (*)(void*, int*, ...)>(call.callback)(handle, &code); });
}

error_handler& error_handler_table::at(MPI_Errhandler handle, const char* name) {
  using enum error_handler::policy;
  if (find(MPI_ERRORS_RETURN) == nullptr) {
    define(MPI_ERRORS_ARE_FATAL, make_ref<error_handler>(end_world, MPI_ERRORS_ARE_FATAL));
    define(MPI_ERRORS_ABORT, make_ref<error_handler>(end_group, MPI_ERRORS_ABORT));
    define(MPI_ERRORS_RETURN, make_ref<error_handler>(return_code, MPI_ERRORS_RETURN));
  }
  return handle_table::at(handle, name);
}

MPI_Errhandler error_handler_table::publish(error_handler& handler) {
  if (handler.callback != nullptr && handler.references++ == 0) handler.handle = add(&handler);
  return handler.handle;
}

void error_handler_table::release(error_handler& handler) {
  if (handler.callback != nullptr && --handler.references == 0) remove(handler.handle);
}

void error_subject::set_handler(error_handler& handler) {
  using enum error_handler::policy;
  if (handler.subjects != error_handler::any_subject && handler.subjects != kind_) {
    fail(error_class::errhandler, "errhandler was made for another kind of object");
  }
  handler_ = &handler;
  // Files return their errors by default, so a handler on one says nothing of surviving a death.
  if ((handler.action == return_code || handler.action == call_function) && kind_ != handle_kind::file) {
    this_rank().tolerance().declare_tolerant();
  }
}

void fail_with_code(int code, const std::string& cause) {
  throw directed_error(error_class::other, cause, nullptr, code);
}

int code_of(error_class kind) {
#ifdef TROUPE_LACKS_ERR_ERRHANDLER
  if (kind == error_class::errhandler) return MPI_ERR_ARG;
#endif
  switch (kind) {
#define TROUPE_CASE(constant, value, enumerator) \
  case error_class::enumerator: return value;
    TROUPE_ERROR_CLASSES(TROUPE_CASE)
#undef TROUPE_CASE
  }
  return MPI_ERR_UNKNOWN;
}

const char* name_of_code(int code) {
  switch (code) {
#define TROUPE_CASE(constant, value, enumerator) \
  case value: return #constant;
    TROUPE_ERROR_CLASSES(TROUPE_CASE)
#undef TROUPE_CASE
    default: return nullptr;
  }
}

}  // namespace troupe::api
