#include "actors/supervisor/job/job_dispatcher.hpp"

#include <algorithm>

#include "actors/spawner/placement/spawn_placement.hpp"

namespace troupe::supervisor {

using protocol::host_index;

job_dispatcher::job_dispatcher(const job_request& request, os::event_loop& loop,
                               detector::failure_detector& detector, peer_job_network& other_jobs,
                               driver& out)
    : request_(request),
      first_world_(std::make_shared<spawner::world_request>(request.first_world)),
      resolver_(loop),
      detector_(detector),
      out_(out),
      peers_(other_jobs, request.settings, job_, *this, dpm_),
      dpm_(loop, request.settings.job, job_, peers_, *this) {}

void job_dispatcher::start() {
  spawner::add_hosts(request_.first_world, hosts_);
  spawner::note_slots(request_.first_world, hosts_);
  for (const spawner::host_entry& spare : request_.spare_hosts) {
    if (!changes_.find(spare.name)) hosts_.emplace_back(spawner::host_view::of(spare)).is_spare = true;
  }
  worlds_.add(request_.first_world, std::nullopt);
}

void job_dispatcher::take_over() {
  detector_.set_timing({job_.failure_timeout()});
  for (const host_index host : linked_) {
    tree_.add(host);
    detector_.watch(host, timeout_of(host));
  }
  job_.take_over();
  if (healer_ != nullptr) healer_->take_over();
  dpm_.take_over();
  for (host_index host = 0; host < hosts_.size(); ++host) {
    if (!hosts_[host].is_awaited()) continue;
    if (linked_.contains(host)) unlink(host, false);
    mark_lost(host, "the job supervisor was lost while it started", events::host_lost::manner::left_out);
  }
  changes_.review();
}

void job_dispatcher::start_spawn(const spawner::start_spawn& order) {
  const auto& action = std::get<protocol::spawn_action>(order.request.wanted);
  auto plan = [action, parents = order.request.members, root_host = hosts_[host_of(order.root)].name,
               first = first_world_] { return spawner::plan_spawn(action, parents, root_host, *first); };
  const auto queue = [this, operation = order.operation](const auto& get_request) {
    try {
      queue_spawn(operation, get_request());
    } catch (const std::invalid_argument& mistake) {
      dpm_.on_refused(operation, mistake.what());
    }
  };
  if (!spawner::names_hosts(action)) return queue(plan);
  resolver_.run(std::move(plan), [queue](auto request) { queue([&] { return request.get(); }); });
}

void job_dispatcher::queue_spawn(context_id operation, spawner::world_request wanted) {
  const bool was_alone = hosts_.size() == 1;
  spawner::add_hosts_of_spawn(wanted, hosts_);
  if (was_alone && hosts_.size() > 1 && !request_.settings.is_detached()) query_topology(0);
  worlds_.add(std::move(wanted), operation);
}

void job_dispatcher::record(const event& news) {
  out_.record(news);
  peers_.on_event(news);
  dpm_.on_event(news);
  if (healer_ != nullptr) healer_->on_event(news);
}

void job_dispatcher::announced(const protocol::down& notice) {
  peers_.on_announced(notice);
  dpm_.on_down(notice.process);
}

// -- Hosts --------------------------------------------------------------------------------------------------

void job_dispatcher::on_linked(host_index host) {
  linked_.insert(host);
  tree_.add(host);
  if (job_.failure_timeout() != timeout_of(host))
    send(host, protocol::timeout_changed{job_.failure_timeout().count()});
  query_topology(host);
}

void job_dispatcher::on_unstartable(const std::vector<host_index>& hosts, const std::string& cause) {
  const bool is_tolerant =
      request_.settings.heal || request_.settings.on_death == protocol::fault_policy::go_on;
  const bool is_needed = std::ranges::any_of(hosts, [&](host_index host) { return !hosts_[host].is_spare; });
  if (job_.state().worlds_started() == 0 && is_needed && !is_tolerant) return job_.stop(1, cause);
  for (const host_index host : hosts) mark_lost(host, cause, events::host_lost::manner::left_out);
}

void job_dispatcher::start_added_host() {
  if (hosts_.size() == 2 && linked_.contains(0) && !request_.settings.is_detached()) {
    detector_.watch(0, timeout_of(0));
    send(0, protocol::topology_query{true});
  }
  out_.start_hosts(hosts_);
}

void job_dispatcher::query_topology(host_index host) {
  const bool networked = hosts_.size() > 1 || request_.settings.is_detached() ||
                         (healer_ != nullptr && healer_->needs_network());
  hosts_[host].processors = {};
  if (networked || !out_.is_local(host)) detector_.watch(host, timeout_of(host));
  send(host, protocol::topology_query{networked, out_.find_processors(host)});
}

void job_dispatcher::receive(const detector::finding& news) {
  if (std::holds_alternative<detector::heartbeat_due>(news)) tree_.tidy();
  if (const auto* silence = std::get_if<detector::silent>(&news)) {
    const std::chrono::duration<double> timeout = timeout_of(silence->peer);
    if (out_.may_give_up_on(silence->peer))
      lose_host(silence->peer, fmt::format("it has been silent for {} s", timeout.count()));
  }
}

bool job_dispatcher::on_probe(host_index host) {
  detector_.heard(host);
  return linked_.contains(host);
}

void job_dispatcher::on_resumed() {
  for (const host_index host : linked_) detector_.heard(host);
}

// A host is held to the new timeout only once it has shortened its lease, so that it still ends first.
void job_dispatcher::shorten_timeout() {
  if (!job_.use_healing_timeout()) return;
  detector_.set_timing({job_.failure_timeout()});
  broadcast(protocol::timeout_changed{job_.failure_timeout().count()});
}

void job_dispatcher::on(host_index host, protocol::timeout_changed& /*news*/) {
  retimed_.insert(host);
  if (detector_.watches(host)) detector_.watch(host, timeout_of(host));
}

void job_dispatcher::unlink(host_index host, bool has_acknowledged) {
  linked_.erase(host);
  detector_.forget(host);
  out_.unlink(host, has_acknowledged);
  tree_.remove(host, !job_.over());
}

void job_dispatcher::lose_host(host_index host, const std::string& cause) {
  if (!linked_.contains(host)) return;
  unlink(host, false);
  mark_lost(host, cause);
}

void job_dispatcher::mark_lost(host_index host, const std::string& cause, events::host_lost::manner how) {
  const bool was_awaited = hosts_[host].is_awaited();
  hosts_[host].loss = cause;
  std::erase_if(host_contacts_.hosts, [&](const auto& entry) { return entry.first == host; });
  job_.lose_host(host, cause, how);
  changes_.on_gone(host, {host, cause, how});
  if (was_awaited) resume_placing();
}

void job_dispatcher::resume_placing() {
  // A host that is slow to start must not keep those that run from learning of each other.
  if (job_.state().worlds_started() == 0 && changes_.is_any_host_starting()) return;
  protocol::host_names all;
  for (const auto& host : hosts_) all.names.push_back(host.name);
  broadcast(std::move(all));
  broadcast(host_contacts_);
  if (!changes_.is_any_host_starting()) worlds_.resume();
}

// -- Messages -----------------------------------------------------------------------------------------------

void job_dispatcher::send(host_index host, protocol::to_node message) {
  if (linked_.contains(host)) tree_.send(host, std::move(message));
}

void job_dispatcher::receive(host_index host, protocol::to_job message) {
  detector_.heard(host);
  take(host, message);
}

void job_dispatcher::take(host_index host, protocol::to_job& message) {
  if (!linked_.contains(host)) return;  // a lost host is never heard again
  std::visit([&](auto& held) { on(host, held); }, message);
}

void job_dispatcher::on(host_index /*host*/, protocol::bundle& relayed) {
  for (protocol::upstream_envelope& each : relayed.reports) {
    const host_index origin = each.from;
    for (protocol::to_job& message : tree_.receive(std::move(each))) take(origin, message);
  }
}

void job_dispatcher::on(host_index host, protocol::ready& news) {
  hosts_[host].processors = std::move(news.processors);
  if (news.reachable_at.port != 0) tree_.add_relay(host, news.reachable_at);
  host_contacts_.hosts.emplace_back(host, std::move(news.reachable_at));
  peers_.on_host_ready(host);
  resume_placing();
  changes_.on_ready(host);
}

void job_dispatcher::on(host_index /*host*/, protocol::from_process& mail) {
  using namespace protocol;
  const process_id sender = mail.process;
  if (!job_.state().is_running(sender) || job_.state().rolling_back()) return;
  std::visit(
      handlers{[&](const one_of<tolerant, reported, finalizing, protocol::abort, ucx_fallback> auto& news) {
                 job_.receive(sender, news);
               },
               [&](const protocol::revoke& order) {
                 peers_.on_revoked(order);
                 job_.receive(sender, order);
               },
               [&](suspect news) {
                 peers_.on_suspected(news.process);
                 job_.receive(sender, news);
               },
               [&](const body_report& news) {
                 // A job that recovers from a lost host loses less by a false alarm than by a long wait.
                 shorten_timeout();
                 if (healer_ != nullptr) healer_->receive(sender, news);
               },
               [&](handles_failures news) {
                 if (healer_ != nullptr) healer_->receive(sender, news);
               },
               [&](const dynamic_request& request) {
                 if (healer_ != nullptr) healer_->receive(sender, request);
                 dpm_.receive(sender, request);
               },
               [&](const journal_note& note) { out_.on_journal_note(sender, note); }},
      mail.message);
}

void job_dispatcher::on(host_index /*host*/, protocol::launch_failed& news) {
  if (news.world == 0) return job_.receive(news);
  dpm_.on_launch_failed(news);
}

void job_dispatcher::on(host_index /*host*/, protocol::ended& news) {
  // An adopted process stands where mpiexec would, so the job does not outlive its death.
  const bool is_adopted = request_.adopted && job_.state().process(news.process).world == 0;
  if (is_adopted && news.reached != protocol::progress::finalized) job_.stop(1, "");
  job_.receive(news);
}

void job_dispatcher::on(host_index host, protocol::unreachable& news) {
  if (job_.over() || !linked_.contains(news.host) || !out_.may_give_up_on(news.host)) return;
  const bool accuser_goes = out_.is_local(news.host);
  const std::string& other = hosts_[accuser_goes ? news.host : host].name;
  lose_host(accuser_goes ? host : news.host, fmt::format("it and {} cannot reach each other", other));
}

void job_dispatcher::on(host_index host, protocol::shutdown_ack& news) {
  if (!news.cause.empty()) return lose_host(host, news.cause);
  unlink(host, true);
  if (!job_.over()) mark_lost(host, "it was drained", events::host_lost::manner::drained);
}

}  // namespace troupe::supervisor
