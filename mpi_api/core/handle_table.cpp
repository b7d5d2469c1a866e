#include "mpi_api/core/handle_table.hpp"

#include "mpi_api/init/process.hpp"

namespace troupe::api {
namespace {

struct kind_description {
  const char* noun;
  error_class error;
  std::uintptr_t null;
};

kind_description describe(handle_kind kind) {
  switch (kind) {
    case handle_kind::comm: return {"communicator", error_class::comm, number_of(MPI_COMM_NULL)};
    case handle_kind::datatype: return {"datatype", error_class::type, number_of(MPI_DATATYPE_NULL)};
    case handle_kind::errhandler:
      return {"error handler", error_class::errhandler, number_of(MPI_ERRHANDLER_NULL)};
    case handle_kind::file: return {"file", error_class::file, number_of(MPI_FILE_NULL)};
    case handle_kind::group: return {"group", error_class::group, number_of(MPI_GROUP_NULL)};
    case handle_kind::info: return {"info object", error_class::info, number_of(MPI_INFO_NULL)};
    case handle_kind::keyval: return {"attribute key", error_class::keyval, number_of(MPI_KEYVAL_INVALID)};
    case handle_kind::message: return {"message", error_class::request, number_of(MPI_MESSAGE_NULL)};
    case handle_kind::op: return {"operation", error_class::op, number_of(MPI_OP_NULL)};
    case handle_kind::request: return {"request", error_class::request, number_of(MPI_REQUEST_NULL)};
    case handle_kind::session: return {"session", error_class::session, number_of(MPI_SESSION_NULL)};
    case handle_kind::win: break;
  }
  return {"window", error_class::win, number_of(MPI_WIN_NULL)};
}

}  // namespace

void reject_handle(handle_kind kind, std::uintptr_t number, const char* name) {
  const auto [noun, error, null] = describe(kind);
  if (kind == handle_kind::comm &&
      (number == number_of(MPI_COMM_WORLD) || number == number_of(MPI_COMM_SELF))) {
    require_world();
  }
  if (number == null) fail(error, "{} is the null {}", name, noun);
  fail(error, "{} is no {}, or has been freed", name, noun);
}

}  // namespace troupe::api
