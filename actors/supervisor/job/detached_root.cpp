#include "actors/supervisor/job/detached_root.hpp"

#include <fmt/core.h>

#include "os/host.hpp"
#include "os/io/network.hpp"
#include "os/io/stream.hpp"
#include "os/process/limits.hpp"
#include "os/text.hpp"

namespace troupe::supervisor {
namespace {

constexpr std::chrono::milliseconds time_between_calls{100};

}  // namespace

detached_root::detached_root(os::event_loop& loop, const job_request& request, job_dispatcher& dispatcher,
                             callbacks owner)
    : loop_(loop),
      request_(request),
      shared_(request.detached),
      dispatcher_(dispatcher),
      owner_(std::move(owner)),
      leader_(*this, shared_->log.state()),
      next_commit_(loop, [this] { leader_.commits().commit(); }),
      timers_(loop),
      writer_(loop) {}

void detached_root::start(const protocol::contact& reachable_at) {
  reachable_at_ = reachable_at;
  shared_->directory.publish({reachable_at, request_.agents.secret, request_.settings.failure_timeout_ms});
  if (!shared_->takeover) return;
  leader_.take_over(*shared_->takeover);
  for (const auto& [host, contact] : dispatcher_.contacts().hosts) call(host, contact);
}

void detached_root::call(protocol::host_index host, const protocol::contact& contact) {
  const auto on_done = [this, host, contact](auth::auth_connector::outcome result) {
    const bool is_wanted = leader_.has_host(host);
    if (is_wanted && !result.socket)
      timers_.after(time_between_calls, [this, host, contact] { call(host, contact); });
    if (!is_wanted || !result.socket) return;
    owner_.open_link(host, std::move(result.socket));
    leader_.on_answered(host, reachable_at_);
  };
  calls_[host].emplace(loop_, contact,
                       auth::connection_id{auth::the_job, host, {}, process_id{shared_->log.epoch()}},
                       request_.agents.secret, on_done);
}

// -- Hosts --------------------------------------------------------------------------------------------------

void detached_root::add_host(protocol::host_index host) {
  leader_.add_host(host, dispatcher_.hosts()[host].name == os::host_name());
}

void detached_root::remove_host(protocol::host_index host) {
  on_launched(host);
  leader_.remove_host(host);
}

// -- The log ------------------------------------------------------------------------------------------------

std::string detached_root::save(failover::section part) {
  return part == failover::section::agreements ? protocol::encode(dispatcher_.job().agreements()).bytes
                                               : owner_.save();
}

void detached_root::store(failover::log_record record) {
  writer_.run([shared = shared_, record = std::make_shared<failover::log_record>(
                                     std::move(record))] { return shared->log.commit(std::move(*record)); },
              [this](std::future<bool> outcome) {
                try {
                  if (!outcome.get()) step_down();
                } catch (const std::runtime_error& problem) {
                  // Another host may be able to. Until the job has started, this reaches the terminal.
                  fmt::print(stderr, "mpiexec: {}\n", os::printable(os::explain(problem)));
                  step_down();
                }
                leader_.commits().on_stored();
              });
}

void detached_root::step_down() { std::_Exit(EXIT_FAILURE); }

// -- The start and the end ----------------------------------------------------------------------------------

void detached_root::await_launch(const spawner::placement& where) {
  for (const protocol::rank_placement& rank : where.ranks) unlaunched_.insert(rank.host);
}

void detached_root::on_launched(protocol::host_index host) {
  if (unlaunched_.erase(host) == 0 || !unlaunched_.empty() || dispatcher_.job().state().stopping()) return;
  when_stored([this] {
    os::leave_session(STDOUT_FILENO);
    os::write_all(std::exchange(shared_->on_started, {}).get(), "!");
  });
}

void detached_root::finish(int status, std::function<void()> then) {
  leader_.finish(status, [this, then = std::move(then)] {
    ::dup2(os::open_null().get(), STDIN_FILENO);
    shared_->directory.remove_state();
    then();
  });
}

}  // namespace troupe::supervisor
