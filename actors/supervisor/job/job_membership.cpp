#include "actors/supervisor/job/job_membership.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

namespace troupe::supervisor {
namespace {

using protocol::progress;

/// A shell sees only the low byte, and a failure must not come out as 0.
std::int32_t status_of_abort(std::int32_t code) { return code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff; }

bool spans_more_hosts(const protocol::process_list& processes, std::size_t than) {
  std::set<std::uint64_t> nodes;
  return std::ranges::any_of(processes.rows(), [&](const auto& row) {
    nodes.insert(node_of(row.first));
    return nodes.size() > than;
  });
}

}  // namespace

// -- Starting and stopping ----------------------------------------------------------------------------------

std::vector<process_id> job_membership::next_ids(const std::vector<protocol::rank_placement>& ranks) const {
  std::vector<process_id> ids;
  ids.reserve(ranks.size());
  std::map<protocol::host_index, std::uint32_t> added;
  for (const auto& placed : ranks) {
    const std::uint32_t last = std::max(state_.hosts()[placed.host].last_serial, serials_skipped_);
    ids.push_back(make_process_id(settings_.job, placed.host, last + ++added[placed.host]));
  }
  return ids;
}

job_membership::planned_world job_membership::plan_world(protocol::world_index index,
                                                         const spawner::world_request& request,
                                                         const spawner::placement& where,
                                                         const std::vector<process_id>& members) const {
  protocol::world_description world{
      .index = index,
      .members = members,
      .context = make_context(static_cast<std::uint64_t>(members.front()), 0, where.oversubscribed),
      .origin = request.origin,
      .initial_error_handler = request.initial_error_handler,
      .universe_size = where.universe_size,
      .parents = request.parents};
  for (const auto& each : request.programs) {
    world.programs.push_back(each.program);
    world.programs.back().count = 0;
  }
  std::map<protocol::host_index, protocol::launch> orders;
  for (std::size_t rank = 0; const auto& placed : where.ranks) {
    protocol::launch& order = orders[placed.host];
    order.ranks.push_back(placed);
    order.processes.push_back(members[rank++]);
    ++world.programs[placed.program].count;
  }
  for (auto& [host, order] : orders) {
    order.world = world;
    order.origin = origin_;
    order.host_name = state_.hosts()[host].name;
  }
  return {std::move(world), std::move(orders)};
}

protocol::world_description job_membership::start_world(const spawner::world_request& request,
                                                        const spawner::placement& where,
                                                        std::vector<process_id> members) {
  if (members.empty()) members = next_ids(where.ranks);
  planned_world planned = plan_world(state_.next_world(), request, where, members);
  note(events::world_started{std::move(members), planned.world.programs, planned.world.parents});
  for (auto& [host, order] : planned.orders) out_.send(host, std::move(order));
  return planned.world;
}

protocol::host_index job_membership::input_host() const {
  const std::vector<process_id>& ranks = state_.worlds().at(0).members;
  return host_of(ranks[settings_.streams.reader_among(ranks.size())]);
}

bool job_membership::use_healing_timeout() {
  const auto shorter = std::exchange(settings_.healing_timeout_ms, {});
  if (shorter) settings_.failure_timeout_ms = *shorter;
  return shorter.has_value();
}

void job_membership::discard_world(protocol::world_index world) {
  const auto found = state_.worlds().find(world);
  if (found == state_.worlds().end() || found->second.discarded) return;
  note(events::world_discarded{world});
  kill(found->second.members);
}

void job_membership::stop(std::optional<std::int32_t> status, const std::string& reason) {
  if (!state_.stopping()) {
    if (!reason.empty()) out_.tell_user(reason);
    note(events::stopped{status, reason});
  }
  kill(state_.running());
}

void job_membership::interrupt(int signal) {
  if (state_.stopping()) return kill(state_.running());
  ask_to_end(signal);
  out_.after(signal_grace, [this] { kill(state_.running()); });
}

void job_membership::ask_to_end(int signal) {
  if (state_.stopping()) return;
  note(events::stopped{128 + signal, fmt::format("mpiexec got signal {}", signal)});
  broadcast(protocol::pass_signal{signal});
}

void job_membership::take_over() {
  if (state_.worlds_started() == 0) stop(1, "the job supervisor was lost before the job had started");
  if (state_.stopping()) kill(state_.running());
  if (!unannounced_.empty()) await_tolerance();
  for (const auto& [sender, suspect] : suspicions_) await_death_of(sender, suspect);
  kill_abort_victims();
}

// -- Ends and deaths ----------------------------------------------------------------------------------------

void job_membership::receive(const protocol::attached& news) {
  note(news);
  const auto earlier = early_ends_.extract(state_.process(news.process).world);
  if (!earlier) return;
  for (const auto& each : earlier.mapped()) {
    const bool told_already = each.status && each.status->signal != 0;
    fail(each, told_already ? "" : cause_of(each));
  }
}

void job_membership::receive(const protocol::ended& news) { end(news, cause_of(news)); }

void job_membership::lose_host(protocol::host_index host, const std::string& cause,
                               events::host_lost::manner how) {
  using enum events::host_lost::manner;
  const std::string name = state_.hosts()[host].name;
  note(events::host_lost{host, cause, how});
  const std::string line =
      how == drained ? fmt::format("host {} is drained", name)
                     : fmt::format("host {} is {}: {}", name, how == failed ? "lost" : "left out", cause);
  if (state_.worlds_started() == 0 && how == failed) return stop(1, line);
  if (!state_.stopping() && !over()) out_.tell_user(line);
  broadcast(protocol::host_gone{host});
  for (const process_id id : state_.running()) {
    if (host_of(id) != host) continue;
    const process_record& record = state_.process(id);
    end({.process = id,
         .pid = record.pid,
         .reached = progress::in_use,
         .status = os::exit_status{.signal = SIGKILL},
         .name = name_in_world(record.world, record.rank)},
        "was lost with its host");
  }
}

void job_membership::end(const protocol::ended& news, const std::string& cause) {
  note(news);
  const process_record record = state_.process(news.process);
  const bool is_own_end = !state_.stopping() && !state_.rolling_back() && !record.abort_status;
  if (is_own_end && out_.take_over_death(news)) {
    out_.tell_user(fmt::format("{} {}", name_of(news.process), cause));
    roll_back();
  }
  // The spawn can no longer succeed, so this is no death (fault rule 20).
  if (record.world > 0 && !record.attached) discard_world(record.world);
  const bool uses_mpi = state_.worlds().at(record.world).uses_mpi;
  if (state_.rolling_back()) {
    out_.announced(news.notice(true));
    review_agreements();
  } else if (state_.worlds().at(record.world).discarded) {
    announce(news.notice(news.reached == progress::in_use));
  } else if (news.reached == progress::in_use || (news.reached == progress::never_used && uses_mpi)) {
    fail(news, cause);
  } else {
    if (news.status && news.status->signal != 0 && !state_.stopping() && !record.abort_status) {
      out_.tell_user(fmt::format("{} {}", name_of(news.process), cause));
    }
    if (news.reached == progress::finalized && record.finalizing) give_up(news);
    if (news.reached == progress::finalized) announce(news.notice(false));
    if (news.reached == progress::never_used) early_ends_[record.world].push_back(news);
  }
  expelled_.erase(news.process);
  release_finalizers();
  if (state_.worlds().at(record.world).running > 0) return;
  early_ends_.erase(record.world);
  finalizers_.erase(record.world);
  note(events::world_ended{record.world});
}

void job_membership::roll_back() {
  unannounced_.clear();
  note(events::rollback_started{});
  kill(state_.running());
}

void job_membership::fail(const protocol::ended& news, const std::string& cause) {
  const auto abort_status = state_.process(news.process).abort_status;
  if (!state_.stopping() && !abort_status && !cause.empty()) {
    out_.tell_user(fmt::format("{} {}", name_of(news.process), cause));
  }
  note(events::failed{news.process,
                      std::max(1, abort_status.value_or(news.status ? news.status->number() : 1))});
  const protocol::down notice = news.notice(true);
  if (settings_.goes_on_after_a_death(state_.tolerant())) {
    announce(notice);
  } else if (!settings_.goes_on_after_a_death(true)) {
    out_.announced(notice);  // Connected jobs may go on.
    if (!state_.stopping()) stop(std::nullopt, "");
  } else {
    if (unannounced_.empty()) await_tolerance();
    unannounced_[news.process] = notice;
  }
}

// A rank may be about to set its error handler.
void job_membership::await_tolerance() {
  out_.after(abort_grace, [this] {
    if (!unannounced_.empty() && !state_.stopping()) stop(std::nullopt, "");
  });
}

/// A process that leaves MPI_Finalize before its world does has been told of a death (fault rule 17).
void job_membership::give_up(const protocol::ended& news) {
  const protocol::world_index index = state_.process(news.process).world;
  const auto& world = state_.worlds().at(index);
  if (world.working == 0 || !news.status || news.status->number() == 0 || state_.stopping()) return;
  const std::string reason = fmt::format("{} {} after a failure that it did not handle, which ends its world",
                                         name_of(news.process), news.status->describe());
  if (index == 0) return stop(std::nullopt, reason);
  out_.tell_user(reason);
  kill(world.members);
}

void job_membership::announce(const protocol::down& notice) {
  if (notice.failed || state_.worlds().size() > 1 || state_.worlds().begin()->second.working > 0)
    broadcast(notice);
  out_.announced(notice);
  review_agreements();
}

void job_membership::receive(process_id /*sender*/, const protocol::tolerant& /*message*/) {
  if (state_.tolerant()) return;
  note(events::tolerance_declared{});
  while (!unannounced_.empty()) announce(unannounced_.extract(unannounced_.begin()).mapped());
  release_finalizers();
}

void job_membership::receive(process_id /*sender*/, const protocol::reported& message) {
  message.processes.for_each([this](process_id id) {
    if (state_.is_unreported(id)) note(events::reported{id});
  });
}

void job_membership::receive(process_id sender, const protocol::suspect& message) {
  const process_id suspect = message.process;
  if (!state_.is_working(suspect)) return act_on_suspicion(sender, suspect);
  if (suspicions_.emplace(sender, suspect).second) await_death_of(sender, suspect);
}

void job_membership::await_death_of(process_id sender, process_id suspect) {
  out_.after(2 * settings_.failure_timeout(), [this, sender, suspect] {
    suspicions_.erase({sender, suspect});
    act_on_suspicion(sender, suspect);
  });
}

void job_membership::act_on_suspicion(process_id sender, process_id suspect) {
  // Each end of a broken connection suspects the other, and one death is enough.
  if (!state_.is_running(sender) || expelled_.contains(sender) || !state_.is_running(suspect)) return;
  if (!state_.is_working(suspect)) return tell({sender}, protocol::written_off{suspect});
  if (!expelled_.insert(suspect).second) return;
  out_.tell_user(fmt::format("{} has lost its connection to {}, which is therefore killed", name_of(sender),
                             name_of(suspect)));
  kill({suspect});
}

void job_membership::receive(process_id /*sender*/, const protocol::ucx_fallback& message) {
  if (!std::exchange(has_told_of_fallback_, true)) out_.tell_user(message.cause);
}

// -- Aborts (fault rule 16) ---------------------------------------------------------------------------------

void job_membership::receive(process_id sender, const protocol::abort& message) {
  const process_record record = state_.process(sender);
  auto victims = message.victims.value_or(state_.worlds().at(record.world).members);
  if (std::ranges::count(victims, sender) == 0) victims.push_back(sender);
  std::erase_if(victims,
                [&](process_id id) { return !state_.is_running(id) || state_.process(id).abort_status; });
  if (!record.abort_status && !state_.stopping())
    out_.tell_user(fmt::format("{} aborted: {}", name_of(sender), message.cause));

  const auto first_world = state_.worlds().find(0);
  const auto in_first_world =
      std::ranges::count(victims, 0, [&](process_id id) { return state_.process(id).world; });
  const bool ends_first_world =
      in_first_world > 0 && std::cmp_equal(in_first_world, first_world->second.running);
  if (!victims.empty()) {
    note(events::aborted{victims, status_of_abort(message.code), ends_first_world, sender,
                         record.abort_status ? std::nullopt : std::optional(message.cause)});
  }
  if (ends_first_world) {
    abort_victims_ = victims;
    std::ranges::copy_if(victims, std::inserter(may_still_abort_, may_still_abort_.end()),
                         [&](process_id id) { return state_.is_working(id); });
    out_.after(abort_grace, [this] { kill_abort_victims(); });
  } else {
    kill(victims);
  }
  may_still_abort_.erase(sender);
  if (may_still_abort_.empty()) kill_abort_victims();
}

void job_membership::kill_abort_victims() { kill(std::exchange(abort_victims_, {})); }

// -- Finalizing, agreeing and revoking ----------------------------------------------------------------------

void job_membership::receive(process_id sender, const protocol::finalizing& /*message*/) {
  note(events::finalizing{sender});
  finalizers_[state_.process(sender).world].insert(sender);
  review_agreements();
  release_finalizers();
}

void job_membership::release_finalizers() {
  if (!unannounced_.empty()) return;
  std::erase_if(finalizers_, [&](const auto& entry) {
    if (state_.worlds().at(entry.first).working > 0) return false;
    tell(std::vector(entry.second.begin(), entry.second.end()), protocol::released{});
    return true;
  });
}

void job_membership::receive(protocol::partial_agreement part) {
  if (const auto all = agreements_.add(std::move(part))) conclude(*all);
}

void job_membership::review_agreements() {
  for (const auto& all : agreements_.review()) conclude(all);
}

void job_membership::conclude(const protocol::partial_agreement& all) {
  if (out_.take_over_agreement(all)) return;
  tell(all.contributors,
       decide(all, [&](process_id id) { return state_.has_failed(id) && !unannounced_.contains(id); }));
}

void job_membership::receive(process_id sender, const protocol::revoke& message) {
  if (!revocations_.insert(message.context)) return;
  tell(message.members, protocol::revoked{message.context}, host_of(sender));
  note(events::revoked{sender, static_cast<std::int32_t>(message.members.size())});
}

// -- Messages -----------------------------------------------------------------------------------------------

void job_membership::note(const event& news) {
  state_.apply(news);
  out_.record(news);
}

std::map<protocol::host_index, std::vector<process_id>> job_membership::running_by_host(
    const std::vector<process_id>& processes) const {
  std::map<protocol::host_index, std::vector<process_id>> by_host;
  for (const process_id id : processes) {
    if (state_.is_running(id)) by_host[host_of(id)].push_back(id);
  }
  return by_host;
}

void job_membership::tell(const protocol::process_list& processes, protocol::to_rank message,
                          std::optional<protocol::host_index> already_told) {
  if (spans_more_hosts(processes, settings_.fan_out))
    return broadcast(protocol::to_processes{processes, std::move(message)});
  for (const auto& [host, own] : running_by_host(processes.all())) {
    if (host != already_told) out_.send(host, protocol::to_processes{own, message});
  }
}

void job_membership::kill(const std::vector<process_id>& processes) {
  for (auto& [host, own] : running_by_host(processes))
    out_.send(host, protocol::kill_processes{std::move(own)});
}

std::string job_membership::name_of(process_id id) const {
  const process_record& record = state_.process(id);
  return troupe::name_of(name_in_world(record.world, record.rank), state_.hosts()[host_of(id)].name,
                         record.pid);
}

}  // namespace troupe::supervisor
