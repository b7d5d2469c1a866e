#include "actors/supervisor/node/node_dispatcher.hpp"

#include <csignal>
#include <stdexcept>

#include "protocol/auth/connection_id.hpp"

namespace troupe::supervisor {

node_dispatcher::node_dispatcher(const protocol::node_config& config, bool leased,
                                 detector::failure_detector& detector, driver& out)
    : spans_{config.settings.failure_timeout()},
      leased_(leased),
      is_detached_(config.settings.is_detached()),
      detector_(detector),
      out_(out),
      ranks_(config.settings, config.host, *this),
      tree_(config.host, out, std::bind_front(&node_dispatcher::take, this)) {}

void node_dispatcher::take(protocol::to_node message) {
  std::visit([this](auto& held) { on(std::move(held)); }, message);
}

void node_dispatcher::receive(process_id rank, protocol::from_rank message) {
  using namespace protocol;
  std::visit(handlers{[&](one_of<body_report, reported, protocol::revoke, contribution> auto& news) {
                        ranks_.receive(rank, std::move(news));
                      },
                      [&](one_of<tolerant, finalizing> auto& news) {
                        out_.serve(rank, news);
                        ranks_.receive(rank, news);
                      },
                      [&](one_of<protocol::abort, suspect> auto& news) {
                        out_.serve(rank, news);
                        ranks_.pass_on(rank, std::move(news));
                      },
                      [&](one_of<dial, node_request, leaving, rank_held, keep_parts> auto& request) {
                        out_.serve(rank, request);
                      },
                      [&](one_of<ucx_fallback, dynamic_request, journal_note, handles_failures> auto& news) {
                        ranks_.pass_on(rank, std::move(news));
                      }},
             message);
}

void node_dispatcher::receive(const detector::finding& news) {
  std::visit([this](auto held) { on(held); }, news);
}

void node_dispatcher::on(detector::heartbeat_due /*news*/) {
  if (!leased_ || are_ranks_stopped_ || detector_.watches(auth::the_job)) tree_.beat();
}

void node_dispatcher::on(detector::overdue news) {
  if (news.peer != auth::the_job) return out_.probe(news.peer, [this, news] { detector_.heard(news.peer); });
  if (is_detached_) return;
  // mpiexec will read those heartbeats before it counts any silence.
  if (out_.delivery() == os::delivery::acknowledged) return extend_lease(echoed_beat_ = tree_.beats());
  if (tree_.beats() - echoed_beat_ < detector::timing::most_beats_on_probes)
    out_.probe(news.peer, [this, beat = tree_.beats()] { extend_lease(beat); });
}

void node_dispatcher::on(detector::silent news) {
  if (!detector_.watches(news.peer)) return;
  if (news.peer != auth::the_job) {
    // It may be this host that is cut off. Back in the job, it would have all the others declared lost.
    if (!are_ranks_stopped_) to_job(protocol::unreachable{news.peer});
    return;
  }
  if (!is_detached_ && out_.delivery() != os::delivery::buffer_is_full)
    throw std::runtime_error("it did not hear from mpiexec in time, and ended itself");
  detector_.forget(auth::the_job);
  out_.set_ranks_stopped(are_ranks_stopped_ = true);
}

void node_dispatcher::on_host_watched(protocol::host_index host) {
  watched_.insert(host);
  detector_.watch(host, spans_.between_hosts());
}

void node_dispatcher::watch_hosts_afresh() {
  for (const protocol::host_index host : watched_) detector_.watch(host, spans_.between_hosts());
}

void node_dispatcher::renew_lease() {
  lease_beat_ = tree_.beats();
  if (leased_) detector_.watch(auth::the_job, spans_.lease());
}

// The job supervisor counts from the heartbeat, so an answer that was held up is worth that much less.
void node_dispatcher::extend_lease(std::uint64_t beat) {
  if (beat <= lease_beat_ || (!are_ranks_stopped_ && !detector_.watches(auth::the_job))) return;
  const auto left = spans_.lease() - static_cast<std::int64_t>(tree_.beats() - beat) * spans_.heartbeat();
  if (are_ranks_stopped_ && left <= spans_.heartbeat()) return;
  lease_beat_ = beat;
  detector_.watch(auth::the_job, left);
  if (!std::exchange(are_ranks_stopped_, false)) return;
  out_.set_ranks_stopped(false);
  watch_hosts_afresh();
}

void node_dispatcher::on(protocol::heartbeat echo) {
  echoed_beat_ = echo.number;
  extend_lease(echo.number - std::min(echo.age, echo.number));
}

void node_dispatcher::on(protocol::host_gone news) {
  watched_.erase(news.host);
  detector_.forget(news.host);
  out_.carry_out(news);
}

void node_dispatcher::on(protocol::timeout_changed news) {
  spans_ = {std::chrono::milliseconds(news.milliseconds)};
  ranks_.learn(news);
  detector_.set_timing(spans_);
  if (detector_.watches(auth::the_job)) renew_lease();
  watch_hosts_afresh();
  to_job(news);
}

void node_dispatcher::on(protocol::topology_query order) {
  if (order.networked) detector_.start_beating();
  out_.carry_out(order);
}

void node_dispatcher::on(protocol::launch order) {
  ranks_.admit(order);
  out_.carry_out(std::move(order));
}

void node_dispatcher::on(protocol::kill_processes order) {
  for (const process_id rank : order.processes) ranks_.silence(rank);
  out_.carry_out(std::move(order));
}

void node_dispatcher::on(protocol::pass_signal order) {
  if (order.number == SIGSTOP) detector_.forget(auth::the_job);
  if (order.number == SIGCONT) {
    if (std::exchange(are_ranks_stopped_, false)) watch_hosts_afresh();
    renew_lease();
  }
  out_.carry_out(order);
}

}  // namespace troupe::supervisor
