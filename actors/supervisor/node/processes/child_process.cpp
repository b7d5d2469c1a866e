#include "actors/supervisor/node/processes/child_process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "images/capture/descriptor_survey.hpp"
#include "os/host.hpp"
#include "os/io/local_socket.hpp"
#include "os/process/limits.hpp"
#include "protocol/messages/attachment.hpp"

namespace troupe::supervisor {

child_process::child_process(os::event_loop& loop, process_id id, started child, const shm::segment& memory,
                             observer& parent)
    : loop_(loop),
      id_(id),
      parent_(parent),
      page_(memory.map_page(id)),
      listener_(std::move(child.listener)),
      child_(std::move(child.process)),
      streams_(child.streams),
      grace_timer_(loop, [this] { finish(); }) {
  on_caller_.emplace(loop, listener_.get(), os::interest::reading, [this] { accept(); });
  on_child_end_.emplace(loop, child_.handle(), os::interest::reading, [this] { child_ended(); });
}

child_process::child_process(os::event_loop& loop, process_id id, os::process adopted,
                             const shm::segment& memory, observer& parent)
    : loop_(loop),
      id_(id),
      parent_(parent),
      page_(memory.map_page(id)),
      child_(std::move(adopted)),
      attached_(true),
      adopted_(true),
      grace_timer_(loop, [this] { finish(); }) {
  page().pid = child_.pid();
  on_child_end_.emplace(loop, child_.handle(), os::interest::reading,
                        [this] { finish(child_.status_of_stranger()); });
}

child_process::started child_process::start(os::command what) {
  const std::string socket = fmt::format("troupe-rank-{:016x}", os::random_number());
  os::descriptor listener = os::listen_locally(socket);
  os::require_descriptors_above(listener.get());
  what.environment.push_back(fmt::format("{}={} {}", protocol::supervisor_variable, TROUPE_VERSION, socket));
  protocol::mark_as_ranks_stream(what.streams[STDERR_FILENO]);
  started child{std::move(listener), os::process::start(what)};
  std::ranges::transform(what.streams, child.streams.begin(), images::identity_of);
  return child;
}

void child_process::signal(int number) const {
  if (adopted_) return child_.signal(number);  // its group is the user's
  // The child is not reaped yet, so the number of its group is still its own.
  ::killpg(child_.pid(), number);
  if (::getpgid(child_.pid()) != child_.pid()) child_.signal(number);
  if (wrapped_ && ::getpgid(wrapped_->pid()) != child_.pid()) wrapped_->signal(number);
}

void child_process::abandon() {
  is_abandoned_ = !adopted_ || page().phase != shm::mpi_phase::finalized;
  if (is_abandoned_) signal(SIGKILL);
}

void child_process::await_end_if_abandoned() const {
  if (adopted_ && is_abandoned_) child_.await_end();
}

void child_process::reap() const {
  if (child_.status()) child_.reap();
  if (wrapped_ && wrapped_->status()) wrapped_->reap();
}

void child_process::accept() {
  auto caller = os::accept_locally(listener_.get());
  if (!caller) return;
  if (caller->pid != child_.pid()) {
    wrapped_ = os::process::find(caller->pid);
    if (!wrapped_) return;
    on_wrapped_end_.emplace(loop_, wrapped_->handle(), os::interest::reading, [this] { wrapped_ended(); });
  }
  on_caller_.reset();
  listener_ = {};
  attached_ = true;
  page().pid = caller->pid;
  parent_.on_attached(id_, caller->pid, std::move(caller->socket));
}

void child_process::child_ended() {
  on_child_end_.reset();
  if (!on_wrapped_end_) return finish();
  // A wrapper that fails takes its rank along. One that merely left it in the background does not.
  if (wrapped_ && child_.status().value_or(os::exit_status{}).number() != 0) wrapped_->signal(SIGKILL);
}

void child_process::wrapped_ended() {
  on_wrapped_end_.reset();
  page().pid = 0;
  if (!on_child_end_) return finish();
  if (page().phase != shm::mpi_phase::finalized) grace_timer_.start(wrapper_grace);
}

void child_process::watch_closely(const shm::segment& memory) try {
  // A wrapper's status counts, and comes later in any case.
  if (wrapped_ || adopted_ || death_watch_) return;
  death_watch_.emplace(loop_, pid(), memory.map_page(id_), [this](os::exit_status status) {
    if (!awaits_whole_end_) finish(status);
  });
} catch (const std::system_error&) {
  return;  // At a limit on threads or descriptors, the pidfd tells a little later.
}

void child_process::finish(std::optional<os::exit_status> status) {
  if (std::exchange(finished_, true)) return;
  on_caller_.reset();
  on_child_end_.reset();
  grace_timer_.stop();
  listener_ = {};
  page().pid = 0;

  if (!status) status = child_.status();
  // A process that outlived its wrapper has been adopted, so its own status can be had.
  if (wrapped_ && status && status->number() == 0) status = wrapped_->status().value_or(*status);
  auto reached = protocol::progress::never_used;
  if (attached_) {
    reached = page().phase == shm::mpi_phase::finalized ? protocol::progress::finalized
                                                        : protocol::progress::in_use;
  }
  parent_.on_ended({id_, pid(), reached, status, page().read_final_state(), is_wrapped()});
}

}  // namespace troupe::supervisor
