#include "actors/supervisor/job/peer_jobs/peer_job_links.hpp"

#include <algorithm>

#include "actors/detector/heartbeat_monitor.hpp"
#include "protocol/auth/liveness_probe.hpp"
#include "protocol/wire/link.hpp"

namespace troupe::supervisor {
namespace {

/// Silence is counted in ticks, so that time in which this process was paused does not count.
constexpr int ticks_in_a_lease = detector::timing::beats_in_a_timeout;

}  // namespace

struct peer_job_links::line {
  std::optional<std::uint32_t> job;  ///< a caller's is unknown until it has introduced itself
  std::optional<auth::auth_connector> call;
  std::optional<protocol::link> link;
  std::optional<os::watch> watch;
  std::optional<os::timer> clock;
  std::vector<protocol::frame> unsent;
  std::chrono::milliseconds lease{};
  /// Since the peer was last heard in any way, and on this link.
  int silent_ticks = 0, ticks_without_message = 0;
  std::optional<spawner::port_name> peer_port;
  std::optional<auth::liveness_probe> probes;
  std::optional<std::string> closed_because;

  void send(protocol::frame frame) {
    if (!link) return unsent.push_back(std::move(frame));
    link->queue(std::move(frame));
    flush();
  }
  [[nodiscard]] os::duration tick() const { return detector::timing{lease}.heartbeat(); }
  void flush() {
    if (link && watch) watch->want(link->flush() ? os::interest::reading : os::interest::both);
  }
  void wind(os::duration delay) {
    if (!clock) return;
    clock->stop();
    clock->start(delay);
  }
};

peer_job_links::peer_job_links(os::event_loop& loop, protocol::job_settings settings, callbacks owner)
    : loop_(loop),
      settings_(std::move(settings)),
      owner_(std::move(owner)),
      tidy_(loop, [this] { tidy(); }) {}

peer_job_links::~peer_job_links() = default;

spawner::port_name peer_job_links::name_port() {
  if (!listener_) {
    listener_.emplace(loop_, settings_.network, auth::the_job, key_,
                      [this](const auth::connection_id&, os::keyed_socket socket) {
                        open(add_line({}), std::move(socket));
                      });
  }
  return {settings_.job, std::to_string(++ports_named_), key_, listener_->contact()};
}

void peer_job_links::reach(const spawner::port_name& port) {
  if (port.job == settings_.job || line_to(port.job) != nullptr) return;
  line& fresh = add_line(port.job);
  fresh.wind(connect_limit);
  fresh.call.emplace(loop_, port.contact, auth::connection_id{auth::the_job, auth::the_job}, port.key,
                     [this, &fresh](auth::auth_connector::outcome result) {
                       if (!result.socket) return close(fresh, result.failures);
                       open(fresh, std::move(result.socket));
                     });
}

peer_job_links::line& peer_job_links::add_line(std::optional<std::uint32_t> job) {
  line& fresh = lines_.emplace_back();
  fresh.job = job;
  fresh.lease = settings_.failure_timeout();
  fresh.clock.emplace(loop_, [this, &fresh] { tick(fresh); });
  return fresh;
}

void peer_job_links::open(line& fresh, os::keyed_socket socket) {
  const int file = fresh.link.emplace(std::move(socket)).socket();
  fresh.watch.emplace(loop_, file, os::interest::reading, [this, &fresh] { serve(fresh); });
  fresh.send(protocol::encode(protocol::to_peer_job{owner_.make_hello()}));
  for (auto& frame : std::exchange(fresh.unsent, {})) fresh.send(std::move(frame));
  fresh.wind(fresh.tick());
}

void peer_job_links::serve(line& ready) {
  if (!ready.link) return;
  protocol::link& link = *ready.link;
  ready.flush();
  try {
    const auto intake = link.receive();
    while (const auto frame = link.next_frame()) take(ready, protocol::decode<protocol::to_peer_job>(*frame));
    if (intake == protocol::link::intake::closed) close(ready, "it has ended");
  } catch (const protocol::malformed& mistake) {
    close(ready, mistake.what());
  }
}

void peer_job_links::take(line& from, protocol::to_peer_job message) {
  if (from.closed_because) return;
  from.silent_ticks = from.ticks_without_message = 0;
  if (const auto* hello = std::get_if<protocol::peer_hello>(&message)) {
    if (hello->job == settings_.job || from.job.value_or(hello->job) != hello->job)
      return close(from, "it is not the job that the name says");
    if (!from.job) {
      // Behind any line that is in use for that job already.
      lines_.splice(lines_.end(), lines_, std::ranges::find(lines_, &from, [](line& each) { return &each; }));
    }
    from.job = hello->job;
    if (!hello->port.empty()) from.peer_port = spawner::port_name::parse(hello->port);
    from.lease = std::min(from.lease, std::chrono::milliseconds(hello->failure_timeout_ms));
    from.wind(from.tick());
  }
  if (from.job) owner_.on_message(*from.job, std::move(message));
}

void peer_job_links::tick(line& leased) {
  if (!leased.link) return close(leased, "it does not answer");
  if (++leased.silent_ticks > ticks_in_a_lease) return close(leased, "it has fallen silent");
  leased.send(protocol::encode(protocol::to_peer_job{protocol::heartbeat{}}));
  const bool is_overdue = leased.silent_ticks > ticks_in_a_lease / 2;
  if (++leased.ticks_without_message < detector::timing::most_beats_on_probes && is_overdue &&
      leased.peer_port) {
    if (!leased.probes) leased.probes.emplace(loop_);
    leased.probes->send(leased.peer_port->contact, {auth::the_job, auth::the_job}, leased.peer_port->key,
                        [&leased] { leased.silent_ticks = 0; });
  }
  leased.wind(leased.tick());
}

void peer_job_links::send(std::uint32_t job, const protocol::to_peer_job& message) {
  if (job == settings_.job) {
    to_self_.push_back(message);
    tidy_.start();
  } else if (line* way = line_to(job)) {
    way->send(protocol::encode(message));
  }
}

// Each line has had an introduction of its own, and must hear of all that has changed since.
void peer_job_links::broadcast(const protocol::to_peer_job& message) {
  for (line& each : lines_) {
    if (each.link) each.send(protocol::encode(message));
  }
}

void peer_job_links::sever(std::uint32_t job, const std::string& cause) {
  if (line* way = line_to(job)) close(*way, cause);
}

void peer_job_links::close_all(const std::string& cause) {
  for (line& each : lines_) close(each, cause);
}

void peer_job_links::close(line& broken, const std::string& cause) {
  if (!broken.closed_because) broken.closed_because = cause;
  tidy_.start();
}

void peer_job_links::tidy() {
  for (auto& message : std::exchange(to_self_, {})) owner_.on_message(settings_.job, std::move(message));
  for (;;) {
    const auto broken =
        std::ranges::find_if(lines_, [](const line& each) { return each.closed_because.has_value(); });
    if (broken == lines_.end()) return;
    const auto job = broken->job;
    const std::string cause = broken->closed_because.value_or("");
    lines_.erase(broken);
    if (!job) continue;
    lines_.remove_if([&](const line& each) { return each.job == job; });
    owner_.on_lost(*job, cause);
  }
}

peer_job_links::line* peer_job_links::line_to(std::uint32_t job) {
  const auto found = std::ranges::find_if(lines_, [&](const line& each) { return each.job == job; });
  return found == lines_.end() ? nullptr : &*found;
}

}  // namespace troupe::supervisor
