#include "actors/supervisor/node/node_core.hpp"

#include <csignal>
#include <stdexcept>

#include "actors/runtime/handshake.hpp"

namespace troupe::supervisor {

node_core::node_core(const protocol::node_charter& charter, bool leased, detector::lookout& lookout,
                     driver& out)
    : spans_{charter.settings.failure_timeout()},
      leased_(leased),
      lookout_(lookout),
      out_(out),
      ranks_(charter.settings, charter.host, *this),
      tree_(charter.host, out, std::bind_front(&node_core::take, this)) {}

void node_core::take(protocol::to_node message) {
  std::visit([this](const auto& held) { on(held); }, message);
  out_.on_message(message);
}

void node_core::receive(const detector::finding& news) {
  const auto* silence = std::get_if<detector::silent>(&news);
  if (silence == nullptr) {
    if (!leased_ || lookout_.watches(runtime::the_job)) tree_.beat();
  } else if (lookout_.watches(silence->peer)) {
    if (silence->peer == runtime::the_job)
      throw std::runtime_error("it did not hear from mpiexec in time, and ended itself");
    to_job(protocol::unreachable{silence->peer});
  }
}

void node_core::renew_lease() {
  if (leased_) lookout_.watch(runtime::the_job, spans_.lease());
}

// The job supervisor counts from the heartbeat, so an echo that was held up is worth that much less.
void node_core::on(const protocol::heartbeat& echo) {
  if (lookout_.watches(runtime::the_job))
    lookout_.watch(runtime::the_job, spans_.lease() - tree_.age_of(echo) * spans_.heartbeat());
}

void node_core::on(const protocol::survey& order) {
  if (order.networked) lookout_.start_beating();
}

void node_core::on(const protocol::kill_processes& order) {
  for (const process_id rank : order.processes) ranks_.silence(rank);
}

void node_core::on(const protocol::pass_signal& order) {
  if (order.number == SIGSTOP) lookout_.forget(runtime::the_job);
  if (order.number == SIGCONT) renew_lease();
}

}  // namespace troupe::supervisor
