// Request handles, and the forms in which an operation is offered: blocking, immediate and persistent.
#pragma once

#include "actors/rank/rank_actor.hpp"
#include "mpi_api/core/objects.hpp"
#include "mpi_api/core/status.hpp"

namespace troupe::api {

struct request_object : os::pooled {
  request_object(std::unique_ptr<request> operation, error_subject* subject, bool is_persistent)
      : operation(std::move(operation)),
        subject(subject),
        is_persistent(is_persistent),
        is_active(!is_persistent) {}
  virtual ~request_object() = default;

  /// Fills the status of the completed operation, if there is one to fill, and gives its error code.
  virtual int inspect(MPI_Status* status) {
    fill(status, operation->result());
    return operation->result().failed() ? code_of(operation->result().error) : MPI_SUCCESS;
  }
  /// The program is done with the request. Gives an error code.
  virtual int release() { return MPI_SUCCESS; }

  std::unique_ptr<request> operation;
  ref<error_subject> subject;
  bool is_persistent;
  bool is_active;
};

extern handle_table<MPI_Request, std::unique_ptr<request_object>, handle_kind::request> requests;

/// The rank, after it has read its supervisor's messages. So no operation starts without knowing of a fault
/// that has been announced.
inline rank_actor& informed_rank() {
  rank_actor& rank = this_rank();
  rank.progress().read_mail();
  return rank;
}

[[noreturn, gnu::cold]] void fail_as(const request& operation, error_class cause);

[[gnu::always_inline]] inline void run_to_end(request&& operation, MPI_Status* status = nullptr) {
  const error_class result = informed_rank().run(operation);
  fill(status, operation.result());
  if (result != error_class::success) {
    if (status != nullptr) set_cancelled(*status, false);
    fail_as(operation, result);
  }
}

/// These two take ownership. The generated code makes the operation in place, since it cannot move.
[[gnu::always_inline]] inline MPI_Request launch(request* operation, error_subject* subject) {
  auto object = std::make_unique<request_object>(std::unique_ptr<request>(operation), subject, false);
  progress_demand& demand = informed_rank().progress().demand();
  operation->start();
  demand.note_departure();
  return requests.add(std::move(object));
}

inline MPI_Request keep(request* operation, error_subject* subject) {
  return requests.add(std::make_unique<request_object>(std::unique_ptr<request>(operation), subject, true));
}

}  // namespace troupe::api
