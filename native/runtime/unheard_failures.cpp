#include "native/runtime/unheard_failures.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "os/text.hpp"

namespace troupe::native {

void unheard_failures::add(caf::actor_id supervisor, std::string name) {
  const std::lock_guard held(mutex_);
  names_.emplace(supervisor, std::move(name));
}

void unheard_failures::on_heard(caf::actor_id supervisor) {
  const std::lock_guard held(mutex_);
  names_.erase(supervisor);
}

void unheard_failures::fail_exit() {
  const std::lock_guard held(mutex_);
  if (names_.empty()) return;
  fmt::print(stderr, "troupe: the job has failed, since the supervisor {} gave up and nothing monitored it\n",
             os::printable(names_.begin()->second));
  // An abort would cut short what the ranks do after the actor system. In glibc, a nested `exit` goes on with
  // the remaining handlers, and its status counts.
  ::on_exit(
      [](int status, void* /*unused*/) {
        if (status == 0) std::exit(EXIT_FAILURE);
      },
      nullptr);
}

int unheard_failures::exit_status() {
  const std::lock_guard held(mutex_);
  return names_.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace troupe::native
