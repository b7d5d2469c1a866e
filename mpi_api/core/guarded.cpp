#include "mpi_api/core/guarded.hpp"

#include <new>

#include "actors/rank/rank_actor.hpp"
#include "mpi_api/errors/dead_thread_watch.hpp"
#include "os/process/limits.hpp"

namespace troupe::api {
namespace {

struct failure {
  int code = MPI_SUCCESS;
  std::string cause;
  std::optional<int> returned;
};
thread_local failure latest;

/// It takes the reference, since the exception is destroyed after the lock is released.
ref<error_subject> record(directed_error& problem, std::optional<int> returned) {
  latest = {problem.code != MPI_SUCCESS ? problem.code : code_of(problem.kind()), problem.what(), returned};
  return std::move(problem.subject);
}

/// Gives the subject that the error names for itself, if any.
ref<error_subject> record_exception() {
  try {
    throw;
  } catch (directed_error& problem) {
    return record(problem, std::nullopt);
  } catch (error_in_status& problem) {
    return record(problem.first, MPI_ERR_IN_STATUS);
  } catch (const errhandler_request& request) {
    latest = {request.code, "the program raised an error", MPI_SUCCESS};
  } catch (const error& problem) {
    latest = {code_of(problem.kind()), problem.what()};
  } catch (const std::bad_alloc& problem) {
    latest = {MPI_ERR_NO_MEM, os::explain(problem)};
  } catch (const std::system_error& problem) {
    latest = {problem.code() == std::errc::not_enough_memory ? MPI_ERR_NO_MEM : MPI_ERR_OTHER,
              problem.what()};
  } catch (const std::exception& problem) {
    latest = {MPI_ERR_OTHER, problem.what()};
  } catch (...) {
    latest = {MPI_ERR_UNKNOWN, "a callback threw an exception"};
  }
  return nullptr;
}

/// Errors of no object belong to MPI_COMM_SELF. Older standards gave them to MPI_COMM_WORLD, so a program
/// that has set a handler only there means them to go there.
error_subject* fallback_subject() {
  error_subject* self = comms.find(MPI_COMM_SELF);
  if (self == nullptr || self->handler()->action != error_handler::policy::end_world) return self;
  return comms.find(MPI_COMM_WORLD);
}

[[noreturn]] void die(const char* call, const error_handler& handler, const error_subject* subject) {
  const char* name = name_of_code(latest.code);
  std::string cause = fmt::format("{}: {} ({})", call, latest.cause,
                                  name != nullptr ? name : fmt::format("error code {}", latest.code));
  std::optional<std::vector<process_id>> victims;
  if (handler.action == error_handler::policy::end_group && subject != nullptr)
    victims = victims_of(subject->scope());
  abort_job(std::move(victims), latest.code, std::move(cause));
}

}  // namespace

error_decision decide_on_exception(const char* call, error_subject* subject) noexcept try {
  const ref<error_subject> named = record_exception();
  if (named) subject = named.get();
  if (subject == nullptr) subject = fallback_subject();
  const error_handler& handler = subject != nullptr ? *subject->handler() : initial_error_handler();
  using enum error_handler::policy;
  if (handler.action == end_world || handler.action == end_group) die(call, handler, subject);
  if (latest.code == MPIX_ERR_PROC_FAILED || latest.code == MPIX_ERR_PROC_FAILED_PENDING) {
    if (rank_actor* rank = running_rank) {
      rank->tolerance().report_failures();
      if (rank->tolerance().may_be_giving_up()) watch_for_dead_thread();
    }
  }
  return {latest.code,
          latest.returned,
          handler.convention,
          {handler.callback, handler.state.get(), handler.subjects,
           subject != nullptr ? subject->handle_number : 0}};
} catch (const std::exception& problem) {
  os::exit_on_error(problem);
}

int apply_decision(error_decision decided) {
  if (decided.call.callback != nullptr) decided.convention(decided.call, decided.code);
  return decided.returned.value_or(decided.code);
}

std::string_view latest_cause(int code) {
  const bool is_latest = latest.code == code || (code == MPI_ERR_IN_STATUS && latest.returned == code);
  return is_latest ? std::string_view(latest.cause) : "";
}

}  // namespace troupe::api
