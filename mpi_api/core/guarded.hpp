// The frame of every C function. Inside the library, an error is an exception or an outcome that names its
// cause, and only here does it become an MPI code. No exception gets past the frame. The error handler is
// called last, with no lock held and no destructor pending, so that it may call MPI or longjmp (fault rule
// 15).
#pragma once

#include <optional>
#include <string_view>

#include "mpi_api/core/objects.hpp"

namespace troupe::api {

struct no_subject {};

// The object whose handler takes a call's errors. It is null for a handle that is not valid, as for a call
// that has no object.
inline error_subject* subject_of(no_subject /*none*/) { return nullptr; }
inline error_subject* subject_of(MPI_Comm comm) { return comms.find(comm); }
inline error_subject* subject_of(MPI_Comm* comm) { return comm != nullptr ? comms.find(*comm) : nullptr; }
// For files, such errors go to MPI_FILE_NULL, as do those of a call that has only a file's name.
error_subject* subject_of(MPI_File file);
error_subject* subject_of(MPI_File* file);
error_subject* subject_of(const char* name);

/// What is left to do about an error once the lock is released and the stack unwound.
struct error_decision {
  int code;
  std::optional<int> returned;  ///< if that is not what the handler leaves of `code`
  decltype(error_handler::convention) convention;
  handler_call call;
};

/// Decides what becomes of the exception being handled. It does not return if that is fatal.
[[gnu::cold]] error_decision decide_on_exception(const char* call, error_subject* subject) noexcept;
[[gnu::cold]] int apply_decision(error_decision decided);

/// What this thread's latest error was about, if it had this code.
std::string_view latest_cause(int code);

template <bool IsLocked, class SubjectFinder, class Body>
[[gnu::always_inline]] inline int guarded(const char* call, SubjectFinder find_subject, Body body) {
  error_decision decided;
  try {
    if constexpr (IsLocked) {
      const rank_guard guard(the_lock);
      const call_scope named(call);
      body();
    } else {
      body();
    }
    return MPI_SUCCESS;
  } catch (...) {
    const rank_guard guard(the_lock);
    decided = decide_on_exception(call, find_subject());
  }
  return apply_decision(decided);
}

}  // namespace troupe::api
