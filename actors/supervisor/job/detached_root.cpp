#include "actors/supervisor/job/detached_root.hpp"

#include <fmt/core.h>

#include "os/host.hpp"
#include "os/io/network.hpp"
#include "os/io/stream.hpp"
#include "os/process/limits.hpp"
#include "os/text.hpp"

namespace troupe::supervisor {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::milliseconds time_between_calls{100};
/// For the last supervisor's host, which may live although that does not answer.
constexpr std::chrono::milliseconds least_time_to_answer{200};

}  // namespace

detached_root::detached_root(os::event_loop& loop, const job_request& request, job_dispatcher& dispatcher,
                             callbacks owner)
    : loop_(loop),
      request_(request),
      shared_(request.detached),
      dispatcher_(dispatcher),
      owner_(std::move(owner)),
      committer_(*this, shared_->log.state()),
      next_commit_(loop, [this] { committer_.commit(); }),
      timers_(loop),
      writer_(loop) {}

void detached_root::start(const protocol::contact& reachable_at) {
  reachable_at_ = reachable_at;
  shared_->directory.publish({reachable_at, request_.agents.secret, request_.settings.failure_timeout_ms});
  if (!shared_->takeover) return;
  for (const protocol::host_index host : dispatcher_.linked()) quorum_.add(host, {});
  for (const auto& [host, contact] : dispatcher_.contacts().hosts) call(host, contact);

  // Its lease began before the silence did. Other hosts that do not answer get the whole timeout.
  const auto earlier_host = std::exchange(own_host_, shared_->takeover->host);
  const auto timeout = dispatcher_.job().failure_timeout();
  if (!earlier_host) return;
  timers_.after(
      std::max(timeout - std::chrono::milliseconds(shared_->takeover->silence_ms), least_time_to_answer),
      [this, host = *earlier_host, seconds = std::chrono::duration<double>(timeout).count()] {
        if (!committer_.has_resumed(host))
          dispatcher_.lose_host(host, fmt::format("it has been silent for {} s", seconds));
      });
}

void detached_root::call(protocol::host_index host, const protocol::contact& contact) {
  const auto on_done = [this, host, contact](auth::auth_connector::outcome result) {
    const bool is_wanted = std::ranges::count(committer_.hosts(), host) > 0;
    if (is_wanted && !result.socket)
      timers_.after(time_between_calls, [this, host, contact] { call(host, contact); });
    if (!is_wanted || !result.socket) return;
    owner_.open_link(host, std::move(result.socket));
    owner_.transmit(host, protocol::resume_link{committer_.consumed_of(host), reachable_at_});
  };
  calls_[host].emplace(loop_, contact,
                       auth::connection_id{auth::the_job, host, {}, process_id{shared_->log.epoch()}},
                       request_.agents.secret, on_done);
}

// -- Hosts --------------------------------------------------------------------------------------------------

void detached_root::add_host(protocol::host_index host) {
  if (dispatcher_.hosts()[host].name == os::host_name()) own_host_ = host;
  committer_.add_host(host);
  quorum_.add(host, steady_clock::now());
  count_followers();
}

void detached_root::remove_host(protocol::host_index host) {
  quorum_.remove(host);
  latest_echoes_.erase(host);
  on_launched(host);
  // They stay until the status is written, so that one of them could still do that.
  if (dispatcher_.job().over()) return;
  committer_.dismiss(host);
  committer_.when_stored([this, host] {
    if (host == own_host_ && dispatcher_.hosts()[host].is_draining) step_down();
    count_followers();
  });
}

bool detached_root::receive(protocol::host_index host, const protocol::to_job& message) {
  if (const auto* beat = std::get_if<protocol::heartbeat>(&message)) {
    quorum_.on_heartbeat(host, *beat, steady_clock::now(), heartbeat());
    if (lacks_majority()) count_followers();
  }
  try {
    return committer_.receive(host, message);
  } catch (const protocol::malformed& flaw) {
    dispatcher_.lose_host(host, flaw.what());
    return false;
  }
}

void detached_root::send(protocol::host_index host, protocol::to_node message) {
  if (auto* echo = std::get_if<protocol::heartbeat>(&message)) {
    echo->age = quorum_.age(steady_clock::now(), heartbeat());
    latest_echoes_[host] = *echo;
  }
  committer_.send(host, std::move(message));
}

void detached_root::on_beat() {
  count_followers();
  committer_.on_beat();
}

bool detached_root::lacks_majority() const {
  return quorum_.age(steady_clock::now(), heartbeat()) > protocol::beats_in_a_timeout / 2;
}

void detached_root::count_followers() {
  const bool has_lacked_it = lacks_majority();
  quorum_.count();
  if (!has_lacked_it || lacks_majority()) return;
  // The ranks may have been stopped for want of a lease.
  for (const auto& [host, echo] : std::map(latest_echoes_)) send(host, echo);
}

bool detached_root::may_give_up_on(protocol::host_index host) {
  // The election has settled that those which have not answered since are the smaller side.
  if (!committer_.has_resumed(host) || dispatcher_.job().over()) return true;
  quorum_.count();
  if (!quorum_.has_half_since(steady_clock::now() - (protocol::beats_in_a_lease - 2) * heartbeat()))
    step_down();
  return true;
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
                committer_.on_stored();
              });
}

void detached_root::step_down() { std::_Exit(EXIT_FAILURE); }

// -- The start and the end ----------------------------------------------------------------------------------

void detached_root::await_launch(const spawner::placement& where) {
  for (const protocol::rank_placement& rank : where.ranks) unlaunched_.insert(rank.host);
}

void detached_root::on_launched(protocol::host_index host) {
  if (unlaunched_.erase(host) == 0 || !unlaunched_.empty() || dispatcher_.job().state().stopping()) return;
  committer_.when_stored([this] {
    os::leave_session(STDOUT_FILENO);
    os::write_all(std::exchange(shared_->on_started, {}).get(), "!");
  });
}

void detached_root::finish(int status, std::function<void()> then) {
  committer_.write(failover::job_file::status, fmt::format("{}\n", status));
  for (const protocol::host_index host : committer_.hosts()) committer_.dismiss(host);
  committer_.when_stored([this, then = std::move(then)] {
    ::dup2(os::open_null().get(), STDIN_FILENO);
    shared_->directory.remove_state();
    then();
  });
}

}  // namespace troupe::supervisor
