// `actor_system::lead`. Each round is one agreement, before which the rank of that number runs the body.
#include <fmt/core.h>
#include <troupe/actors/system.hpp>

#include "model/process_name.hpp"
#include "native/remote/function_registry.hpp"
#include "native/runtime/actor_runtime.hpp"
#include "os/text.hpp"

namespace troupe {
namespace {

using native::actor_runtime;

std::exception_ptr latest_failure;

/// If nothing catches it, the job ends with one message, and not with a crash of every rank.
[[noreturn]] void throw_failure(const std::exception_ptr& thrown) {
  latest_failure = thrown;
  static const std::terminate_handler previous = std::set_terminate([] {
    if (std::current_exception() == latest_failure)
      actor_runtime::get().port.abort(EXIT_FAILURE, "lead has failed, and nothing caught its exception");
    previous();
  });
  std::rethrow_exception(thrown);
}

std::string name_of_leader(int rank) {
  return name_of(process_name{actor_runtime::get().port.world_number(), rank});
}

std::exception_ptr run_body(const std::function<void()>& body, int rank) try {
  body();
  return nullptr;
} catch (...) {
  fmt::print(stderr, "troupe: lead has failed on {}: {}\n", name_of_leader(rank),
             os::printable(describe(native::thrown_by("its body"))));
  return std::current_exception();
}

}  // namespace

void actor_system::lead(const std::function<void()>& body) const {
  actor_runtime& runtime = actor_runtime::get();
  if (runtime.is_closing()) throw std::logic_error("the troupe::actor_system has ended");
  runtime.port.report_all(true);
  runtime.has_led = true;
  std::exception_ptr thrown;
  actor_runtime::vote all = 0;
  for (int leader = 0; (all & (actor_runtime::body_returned | actor_runtime::body_threw)) == 0; ++leader) {
    actor_runtime::vote own = actor_runtime::in_lead;
    if (leader == rank_) {
      runtime.is_leading = true;
      thrown = run_body(body, rank_);
      runtime.is_leading = false;
      own |= thrown ? actor_runtime::body_threw : actor_runtime::body_returned;
    }
    // The body has called MPI_Finalize.
    if (runtime.is_closing()) return thrown ? std::rethrow_exception(thrown) : void();
    // The body counts as finished only once its output can no longer be lost with the host.
    if (leader == rank_) runtime.deliver_output();
    all = runtime.agree(own).votes;
    if ((all & actor_runtime::body_threw) != 0 && !thrown) {
      thrown = std::make_exception_ptr(
          failure(make_error(actor_error::exception, "the body of lead threw on " + name_of_leader(leader))));
    }
  }
  // The others voted when the body began, so this agreement finds those that were lost since. No rank repeats
  // another's work from here on, so later deaths do not count as survived.
  runtime.agree(actor_runtime::in_lead);
  runtime.port.stop_reporting();
  // No rank returns while another would still count its death as survived.
  runtime.agree(actor_runtime::in_lead);
  if (thrown) throw_failure(thrown);
}

}  // namespace troupe
