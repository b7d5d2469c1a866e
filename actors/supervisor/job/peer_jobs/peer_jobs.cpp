#include "actors/supervisor/job/peer_jobs/peer_jobs.hpp"

#include <algorithm>

#include "protocol/wire/dispatch.hpp"

namespace troupe::supervisor {

peer_jobs::peer_jobs(peer_job_network& network, const protocol::job_settings& settings, job_membership& job,
                     job_membership::effects& tree, observer& owner)
    : settings_(settings),
      job_(job),
      tree_(tree),
      owner_(owner),
      links_(network, settings,
             {.make_hello =
                  [this] {
                    return protocol::peer_hello{settings_.job, job_.failure_timeout().count(), own_port_};
                  },
              .make_state = std::bind_front(&peer_jobs::make_state, this),
              .admits = [this](std::uint32_t job) { return !written_off_.contains(job); },
              .on_message = std::bind_front(&peer_jobs::receive, this),
              .on_lost = std::bind_front(&peer_jobs::on_lost, this)}) {}

// -- News of this job ---------------------------------------------------------------------------------------

void peer_jobs::on_event(const event& news) {
  if (const auto* start = std::get_if<events::world_started>(&news))
    links_.broadcast(protocol::processes_started{start->members});
  if (const auto* rank = std::get_if<events::finalizing>(&news)) {
    // It may stay in MPI_Finalize until an agreement that has it as a member is over.
    links_.broadcast(protocol::process_finalizing{rank->process});
    agreements_.advance();
  }
}

void peer_jobs::on_announced(const protocol::down& notice) {
  links_.broadcast(notice);
  agreements_.advance();
}

void peer_jobs::on_revoked(const protocol::revoke& order) {
  for (const std::uint32_t job : other_jobs_of(order.members)) links_.send(job, order);
}

// Neither job can kill the other's processes, so a broken connection between them costs the whole link.
void peer_jobs::on_suspected(process_id process) {
  const auto found = jobs_.find(job_of(process));
  if (found == jobs_.end() || !found->second.suspects.insert(process).second) return;
  tree_.after(2 * job_.failure_timeout(), [this, process] {
    if (const auto known = jobs_.find(job_of(process)); known != jobs_.end())
      known->second.suspects.erase(process);
    if (is_running(process)) links_.sever(job_of(process), "a connection to one of its processes is broken");
  });
}

void peer_jobs::on_host_ready(protocol::host_index host) {
  for (const auto& [job, known] : jobs_)
    tree_.send(host, protocol::peer_job_connected{job, known.secret, known.hosts});
}

void peer_jobs::on_listener_opened(protocol::host_index host,
                                   const protocol::peer_job_listener_opened& news) {
  if (!news.problem.empty()) return links_.sever(news.job, news.problem);
  links_.send(news.job, protocol::host_contacts{{{host, news.reachable_at}}});
}

bool peer_jobs::take_over_agreement(const protocol::partial_agreement& own) {
  if (other_jobs_of(own.members).empty()) return false;
  agreements_.begin(own);
  return true;
}

// -- Links --------------------------------------------------------------------------------------------------

void peer_jobs::listen() {
  if (own_port_.empty()) own_port_ = links_.name_port().text();
}

protocol::peer_state peer_jobs::make_state() const {
  std::vector<std::uint32_t> last_serials;
  for (const host_record& host : job_.state().hosts()) last_serials.push_back(host.last_serial);
  return {key_half_, job_.state().running(), last_serials};
}

std::string peer_jobs::new_port_name() {
  listen();
  return links_.name_port().text();
}

void peer_jobs::connect_to(const std::string& port) {
  listen();
  links_.reach(spawner::port_name::parse(port));
}

void peer_jobs::send(std::uint32_t job, const protocol::to_peer_job& message,
                     const protocol::process_list& involved) {
  for (const std::uint32_t third : other_jobs_of(involved)) {
    if (const auto port = links_.port_of(third); port && third != job)
      links_.send(job, protocol::peer_referral{port->text()});
  }
  links_.send(job, message);
}

// -- News of the other jobs ---------------------------------------------------------------------------------

void peer_jobs::receive(std::uint32_t job, protocol::to_peer_job message) {
  std::visit(protocol::handlers{
                 [](protocol::heartbeat&) {},   // It is for the link.
                 [](protocol::peer_hello&) {},  // Likewise.
                 [&](protocol::peer_state& state) { on_connected(job, state); },
                 [&](protocol::peer_referral& third) { links_.reach(spawner::port_name::parse(third.port)); },
                 [&](protocol::peer_lost& third) { disconnect(third.job, "a third job has lost it"); },
                 [&](protocol::host_contacts& news) { on_contacts(job, std::move(news)); },
                 [&](protocol::processes_started& news) { on_started(jobs_[job], news.processes); },
                 [&](protocol::process_finalizing& news) {
                   jobs_[job].finalizing.insert(news.process);
                   agreements_.advance();
                 },
                 [&](protocol::down& notice) {
                   jobs_[job].finalizing.erase(notice.process);
                   if (jobs_[job].running.erase(notice.process) > 0) on_foreign_down(notice);
                   agreements_.advance();
                 },
                 [&](protocol::revoke& order) { job_.tell(order.members, protocol::revoked{order.context}); },
                 [&](protocol::joint_agreement_step& parts) { agreements_.receive(job, parts); },
                 [&](protocol::alternative_of<dpm_message> auto& held) {
                   owner_.on_peer_message(job, std::move(held));
                 }},
             message);
}

void peer_jobs::on_connected(std::uint32_t job, const protocol::peer_state& state) {
  peer_job& known = jobs_[job];
  known.secret = std::min(key_half_, state.key_half) + std::max(key_half_, state.key_half);
  known.running.insert(state.running.begin(), state.running.end());
  known.last_serials = state.last_serials;
  job_.broadcast(protocol::peer_job_connected{job, known.secret});
  owner_.on_processes_known();
}

void peer_jobs::on_started(peer_job& job, const std::vector<process_id>& processes) {
  for (const process_id id : processes) {
    job.running.insert(id);
    if (host_of(id) >= job.last_serials.size()) job.last_serials.resize(host_of(id) + 1);
    job.last_serials[host_of(id)] = std::max(job.last_serials[host_of(id)], serial_of(id));
  }
  owner_.on_processes_known();
}

void peer_jobs::on_contacts(std::uint32_t job, protocol::host_contacts news) {
  auto& known = jobs_[job].hosts.hosts;
  known.insert(known.end(), news.hosts.begin(), news.hosts.end());
  job_.broadcast(protocol::peer_job_connected{job, jobs_[job].secret, std::move(news)});
}

void peer_jobs::on_foreign_down(const protocol::down& notice) {
  job_.broadcast(notice);
  owner_.on_down(notice.process);
}

void peer_jobs::on_lost(std::uint32_t job, const std::string& cause) {
  if (const auto entry = jobs_.extract(job)) {
    if (!entry.mapped().running.empty()) write_off(job);
    for (const process_id id : entry.mapped().running) on_foreign_down({id, true});
    job_.broadcast(protocol::peer_job_ended{job});
  }
  owner_.on_peer_lost(job, cause);
  agreements_.advance();
}

void peer_jobs::disconnect(std::uint32_t job, const std::string& cause) {
  if (written_off_.contains(job)) return;
  links_.sever(job, cause);
  write_off(job);
  on_lost(job, cause);
}

void peer_jobs::write_off(std::uint32_t job) {
  written_off_.insert(job);
  links_.sever(job, "it was lost earlier");
  links_.broadcast(protocol::peer_lost{job});
}

// Of a process that died before its job was connected to this one, nothing else would tell.
void peer_jobs::announce_absent(const protocol::process_list& members) {
  for (const std::uint32_t job : other_jobs_of(members)) {
    if (!is_connected(job)) write_off(job);
  }
  for (const process_id id : members.all()) {
    if (job_of(id) != settings_.job && !is_running(id)) job_.broadcast(protocol::down{id, true});
  }
}

void peer_jobs::disconnect_all(const std::string& cause) {
  links_.close_all(cause);
  // Those of an earlier supervisor have no links here.
  for (const auto& [job, known] : std::map(jobs_)) {
    if (!links_.is_in_touch(job)) on_lost(job, cause);
  }
}

bool peer_jobs::awaits_news_of(process_id id) {
  const auto found = jobs_.find(job_of(id));
  if (found == jobs_.end()) return links_.is_in_touch(job_of(id));
  const auto& last_serials = found->second.last_serials;
  return host_of(id) >= last_serials.size() || serial_of(id) > last_serials[host_of(id)];
}

bool peer_jobs::is_running(process_id foreign) const {
  const auto found = jobs_.find(job_of(foreign));
  return found != jobs_.end() && found->second.running.contains(foreign);
}

bool peer_jobs::is_alive(process_id id) const {
  if (job_of(id) == settings_.job) return job_.is_expected(id);
  return is_running(id) && !jobs_.at(job_of(id)).finalizing.contains(id);
}

std::set<std::uint32_t> peer_jobs::other_jobs_of(const protocol::process_list& members) const {
  auto jobs = jobs_of(members);
  jobs.erase(settings_.job);
  return jobs;
}

}  // namespace troupe::supervisor
