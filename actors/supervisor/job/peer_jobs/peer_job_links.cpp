#include "actors/supervisor/job/peer_jobs/peer_job_links.hpp"

#include <algorithm>

#include "actors/detector/heartbeat_monitor.hpp"

namespace troupe::supervisor {
namespace {

/// Silence is counted in ticks, so that time in which this process was paused does not count.
constexpr int ticks_in_a_lease = detector::timing::beats_in_a_timeout;

}  // namespace

struct peer_job_links::line final : peer_job_connection::observer {
  explicit line(peer_job_links& links) : links(links) {}

  void on_open() override { links.open(*this); }
  void on_message(protocol::to_peer_job message) override { links.take(*this, std::move(message)); }
  void on_closed(const std::string& cause) override { links.on_closed(*this, cause); }
  void on_probe_answered() override { silent_ticks = 0; }
  void on_timer() override { links.tick(*this); }

  void send(const protocol::to_peer_job& message) {
    // What follows a loss would tell the peer of its own death.
    if (is_dropped || closed_because) return;
    is_open ? connection->send(message) : unsent.push_back(message);
  }
  void start_next_tick() const { connection->start_timer(detector::timing{lease}.heartbeat()); }

  peer_job_links& links;
  std::optional<std::uint32_t> job;  ///< a caller's is unknown until it has introduced itself
  std::unique_ptr<peer_job_connection> connection;
  bool is_open = false, is_dropped = false;
  /// Of this job, and of the peer.
  bool carries_news = false, brings_news = false;
  std::vector<protocol::to_peer_job> unsent;
  std::chrono::milliseconds lease = links.settings_.failure_timeout();
  /// Since the peer was last heard in any way, and on this connection.
  int silent_ticks = 0, ticks_without_message = 0;
  /// Since the connection for this job's news was dropped, although the peer has not ended.
  int ticks_cut_off = 0;
  std::optional<spawner::port_name> peer_port;
  std::optional<std::string> closed_because;
};

peer_job_links::peer_job_links(peer_job_network& network, protocol::job_settings settings, callbacks owner)
    : network_(network), settings_(std::move(settings)), owner_(std::move(owner)) {}

peer_job_links::~peer_job_links() = default;

spawner::port_name peer_job_links::name_port() {
  if (!contact_) {
    contact_ = network_.listen(key_, [this](std::unique_ptr<peer_job_connection> connection) {
      open(add_line(std::move(connection)));
    });
  }
  return {settings_.job, std::to_string(++ports_named_), key_, *contact_};
}

void peer_job_links::reach(const spawner::port_name& port) {
  if (port.job == settings_.job || line_to(port.job) != nullptr) return;
  line& fresh = add_line(network_.call(port));
  fresh.connection->start_timer(connect_limit);
  identify(fresh, port.job);
}

std::optional<spawner::port_name> peer_job_links::port_of(std::uint32_t job) const {
  const auto found =
      std::ranges::find_if(lines_, [&](const line& each) { return each.job == job && each.peer_port; });
  return found == lines_.end() ? std::nullopt : found->peer_port;
}

peer_job_links::line& peer_job_links::add_line(std::unique_ptr<peer_job_connection> connection) {
  line& fresh = lines_.emplace_back(*this);

  fresh.connection = std::move(connection);
  fresh.connection->report_to(fresh);
  return fresh;
}

void peer_job_links::open(line& fresh) {
  fresh.is_open = true;
  fresh.send(owner_.make_hello());
  for (const auto& message : std::exchange(fresh.unsent, {})) fresh.send(message);
  fresh.start_next_tick();
}

void peer_job_links::identify(line& fresh, std::uint32_t job) {
  fresh.carries_news = line_to(job) == nullptr;
  fresh.job = job;
  if (!owner_.admits(job)) close(fresh, "it was lost earlier");
  if (fresh.carries_news) fresh.send(owner_.make_state());
}

void peer_job_links::take(line& from, protocol::to_peer_job message) {
  if (from.closed_because) return;
  from.silent_ticks = from.ticks_without_message = 0;
  if (const auto* hello = std::get_if<protocol::peer_hello>(&message)) {
    if (hello->job == settings_.job || from.job.value_or(hello->job) != hello->job)
      return close(from, "it is not the job that the name says");
    if (!from.job) identify(from, hello->job);
    if (!hello->port.empty()) from.peer_port = spawner::port_name::parse(hello->port);
    from.lease = std::min(from.lease, std::chrono::milliseconds(hello->failure_timeout_ms));
    from.start_next_tick();
  }
  from.brings_news |= std::holds_alternative<protocol::peer_state>(message);
  if (from.job) owner_.on_message(*from.job, std::move(message));
}

void peer_job_links::tick(line& leased) {
  if (!leased.is_open) return close(leased, "it does not answer");
  if (++leased.silent_ticks > ticks_in_a_lease) return close(leased, "it has fallen silent");
  const line* const outward = leased.job ? line_to(*leased.job) : nullptr;
  if (outward != nullptr && outward->is_dropped && ++leased.ticks_cut_off > ticks_in_a_lease)
    return close(leased, "a connection to it is broken");
  leased.send(protocol::heartbeat{});
  const bool is_overdue = leased.silent_ticks > ticks_in_a_lease / 2;
  if (++leased.ticks_without_message < detector::timing::most_beats_on_probes && is_overdue &&
      leased.peer_port)
    leased.connection->probe(*leased.peer_port);
  leased.start_next_tick();
}

void peer_job_links::send(std::uint32_t job, const protocol::to_peer_job& message) {
  if (job == settings_.job) {
    network_.defer([this, message] { owner_.on_message(settings_.job, message); });
  } else if (line* way = line_to(job)) {
    way->send(message);
  }
}

void peer_job_links::broadcast(const protocol::to_peer_job& message) {
  for (line& each : lines_) {
    if (each.carries_news) each.send(message);
  }
}

void peer_job_links::sever(std::uint32_t job, const std::string& cause) {
  for (line& each : lines_) {
    if (each.job == job) close(each, cause);
  }
}

void peer_job_links::close_all(const std::string& cause) {
  for (line& each : lines_) close(each, cause);
}

// When a job ends, the end of its second connection may overtake its last news on the first.
void peer_job_links::on_closed(line& ended, const std::string& cause) {
  const auto brings_news = [&](const line& each) { return each.job == ended.job && each.brings_news; };
  if (!ended.is_open || ended.brings_news || std::ranges::none_of(lines_, brings_news))
    return close(ended, cause);
  ended.is_dropped = true;
  network_.defer([this] { remove_closed_lines(); });
}

void peer_job_links::close(line& broken, const std::string& cause) {
  if (broken.closed_because) return;
  broken.closed_because = cause;
  network_.defer([this] { remove_closed_lines(); });
}

void peer_job_links::remove_closed_lines() {
  for (line& each : lines_) {
    if (each.is_dropped) each.connection.reset();
  }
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
  const auto found =
      std::ranges::find_if(lines_, [&](const line& each) { return each.job == job && each.carries_news; });
  return found == lines_.end() ? nullptr : &*found;
}

}  // namespace troupe::supervisor
