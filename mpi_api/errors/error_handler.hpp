// Error handlers, and the objects that have one.
#pragma once

#include <memory>

#include "model/ref.hpp"
#include "mpi_api/core/handle_table.hpp"

namespace troupe {
class communicator;
}

namespace troupe::api {

struct handler_call;
void call_as_in_c(const handler_call& call, int& code);

struct error_handler : counted {
  enum class policy : std::uint8_t { end_world, end_group, return_code, call_function };
  /// Communicators, windows, files and sessions each have their own type of function, and so do other
  /// languages.
  using function = void();
  /// For a callback that does not look at its subject.
  static constexpr handle_kind any_subject{};

  explicit error_handler(policy choice, MPI_Errhandler handle) : action(choice), handle(handle) {}
  error_handler(function* callback, handle_kind subjects)
      : action(policy::call_function), callback(callback), subjects(subjects) {}

  policy action;
  function* callback = nullptr;
  handle_kind subjects = any_subject;
  /// Another language's bindings may have their own way to call it, and a state for that.
  void (*convention)(const handler_call& call, int& code) = call_as_in_c;
  std::shared_ptr<void> state;
  MPI_Errhandler handle = MPI_ERRHANDLER_NULL;
  /// The handle lasts while the program has references to it, so that all of them compare equal.
  int references = 0;
};

/// The arguments of a call of a handler. It has no destructor, since the callback may longjmp.
struct handler_call {
  error_handler::function* callback;
  void* state;
  handle_kind subjects;
  std::uintptr_t subject;

  /// Gives `use` the address of the subject's handle. Only a file's may be wider than a communicator's.
  void with_handle(auto use) const {
    auto file = handle_of<MPI_File>(subject);
    auto other = handle_of<MPI_Comm>(subject);
    use(subjects == handle_kind::file ? static_cast<void*>(&file) : &other);
  }
};

struct error_handler_table : handle_table<MPI_Errhandler, ref<error_handler>, handle_kind::errhandler> {
  /// The predefined handlers can be used before MPI starts.
  error_handler& at(MPI_Errhandler handle, const char* name);
  /// A reference that the program must free.
  MPI_Errhandler publish(error_handler& handler);
  void release(error_handler& handler);
};
extern error_handler_table error_handlers;

/// A communicator, window, file or session.
class error_subject : public counted {
public:
  error_subject(handle_kind kind, ref<error_handler> handler) : kind_(kind), handler_(std::move(handler)) {}

  [[nodiscard]] const ref<error_handler>& handler() const { return handler_; }
  /// For the program's own calls: checks the handler's kind, and tells the supervisor if errors are now
  /// handled.
  void set_handler(error_handler& handler);

  /// The processes that MPI_ERRORS_ABORT ends, or null for this one alone.
  [[nodiscard]] virtual const communicator* scope() const = 0;

  /// What a handler's function is given.
  std::uintptr_t handle_number = 0;

private:
  handle_kind kind_;
  ref<error_handler> handler_;
};

/// An error that belongs to another subject than the call's own, or that has a code of the program's.
struct directed_error : error {
  directed_error(error_class kind, const std::string& cause, ref<error_subject> subject,
                 int code = MPI_SUCCESS)
      : error(kind, cause), subject(std::move(subject)), code(code) {}

  ref<error_subject> subject;  ///< null for the call's own
  int code;                    ///< MPI_SUCCESS for that of the class
};

/// The first failure among several requests. The handler gets its code, and the caller MPI_ERR_IN_STATUS.
struct error_in_status {
  directed_error first;
};

/// Thrown to have the handler of the call's subject called with a code. The call then succeeds.
struct errhandler_request {
  int code;
};

/// Ends the call with a code that the program gave.
[[noreturn]] void fail_with_code(int code, const std::string& cause);

int code_of(error_class kind);
/// Such as "MPI_ERR_RANK", or null if it is no predefined class.
const char* name_of_code(int code);

}  // namespace troupe::api
