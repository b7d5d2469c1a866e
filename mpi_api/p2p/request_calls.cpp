// Starting, cancelling and freeing requests, and the generalized requests that a program completes itself.
#include "actors/rank/p2p/partitioned.hpp"
#include "calls/completion.hpp"
#include "mpi_api/core/call_out.hpp"
#include "mpi_api/p2p/generalized_request.hpp"

namespace troupe::api {
namespace {

class user_operation final : public request {
public:
  explicit user_operation(const user_callbacks& callbacks) : callbacks(callbacks) {}

  void declare_complete() { complete(); }

  void cancel() override {
    // Copies, since another thread may complete and free the request during the callback.
    const user_callbacks own = callbacks;
    const std::string cause = explain();
    const int code = own.cancel != nullptr ? call_out(own.cancel, own.state, !is_pending()) : MPI_SUCCESS;
    if (code != MPI_SUCCESS) fail_with_code(code, cause);
  }
  [[nodiscard]] std::string explain() const override { return "a callback of a generalized request failed"; }

  user_callbacks callbacks;

private:
  void on_start() override {}
};

struct generalized_request final : request_object {
  explicit generalized_request(const user_callbacks& callbacks)
      : request_object(std::make_unique<user_operation>(callbacks), nullptr, false),
        callbacks(static_cast<user_operation&>(*operation).callbacks) {}

  int inspect(MPI_Status* status) override {
    MPI_Status own{};
    MPI_Status& filled = status != nullptr ? *status : own;
    const int untouched = filled.MPI_ERROR;
    fill(&filled, {});
    const int code =
        callbacks.query != nullptr ? call_out(callbacks.query, callbacks.state, &filled) : MPI_SUCCESS;
    filled.MPI_ERROR = untouched;
    return code;
  }
  int release() override {
    return callbacks.free != nullptr ? call_out(callbacks.free, callbacks.state) : MPI_SUCCESS;
  }

  user_callbacks& callbacks;
  /// The program has freed it, but keeps a copy of the handle to complete it with.
  bool is_freed = false;
};

void dispose(MPI_Request handle) {
  const std::unique_ptr<request_object> object = requests.remove(handle);
  if (const int code = object->release(); code != MPI_SUCCESS)
    fail_with_code(code, object->operation->explain());
  this_rank().abandon(std::move(object->operation));
}

[[noreturn]] void refuse(const request_object& object, const char* cause) {
  throw directed_error(error_class::request, cause, object.subject);
}

/// Cancelling or freeing an active partitioned request would keep its partner from ever completing.
void require_no_open_partitions(const request_object& object) {
  const request* const operation = object.operation.get();
  if (operation->is_pending() && (dynamic_cast<const partitioned_send*>(operation) != nullptr ||
                                  dynamic_cast<const partitioned_receive*>(operation) != nullptr))
    refuse(object, "a partitioned request that is active can be neither cancelled nor freed");
}

generalized_request& generalized_at(MPI_Request request) {
  request_object& object = requests.at(request, "request");
  auto* generalized = dynamic_cast<generalized_request*>(&object);
  if (generalized == nullptr) refuse(object, "the request is not a generalized one");
  return *generalized;
}

}  // namespace

user_callbacks& callbacks_of(MPI_Request request) { return generalized_at(request).callbacks; }

void start(MPI_Request& request) {
  request_object& object = requests.at(request, "request");
  if (!object.is_persistent) refuse(object, "the request is not persistent");
  if (object.is_active) refuse(object, "the request is active already");
  informed_rank().messages().count_transfer();
  object.operation->start();
  object.is_active = true;
  this_rank().progress().demand().note_departure();
}

void startall(int /*count*/, std::span<MPI_Request> handles) {
  for (MPI_Request& request : handles) start(request);
}

void cancel(MPI_Request& request) {
  const request_object& object = requests.at(request, "request");
  require_no_open_partitions(object);
  if (object.is_active) object.operation->cancel();
}

void test_cancelled(const MPI_Status& status, int& flag) { flag = static_cast<int>(is_cancelled(status)); }

void request_free(MPI_Request& request) {
  request_object& object = requests.at(request, "request");
  require_no_open_partitions(object);
  MPI_Request handle = std::exchange(request, MPI_REQUEST_NULL);
  auto* generalized = dynamic_cast<generalized_request*>(&object);
  if (generalized != nullptr && object.operation->is_pending()) {
    generalized->is_freed = true;
  } else {
    dispose(handle);
  }
}

void grequest_start(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                    MPI_Grequest_cancel_function* cancel, void* state, MPI_Request& request) {
  this_rank();
  auto object = std::make_unique<generalized_request>(user_callbacks{query, free, cancel, state});
  object->operation->start();
  request = requests.add(std::move(object));
}

void grequest_complete(MPI_Request request) {
  const generalized_request& object = generalized_at(request);
  static_cast<user_operation&>(*object.operation).declare_complete();
  if (object.is_freed) dispose(request);
}

}  // namespace troupe::api
