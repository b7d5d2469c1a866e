#include "actors/supervisor/node/node_membership.hpp"

#include <algorithm>
#include <set>

#include "os/text.hpp"

namespace troupe::supervisor {
namespace {

std::vector<std::pair<std::string, std::string>> info_env(const protocol::world_description& world,
                                                          const protocol::rank_placement& placed,
                                                          const std::string& host) {
  const protocol::program& program = world.programs[placed.program];
  return {{"command", program.arguments[0]},
          {"argv", os::join({program.arguments.begin() + 1, program.arguments.end()})},
          {"maxprocs", std::to_string(program.count)},
          {"host", host},
          {"wdir", program.directory},
          {"mpi_initial_errhandler", program.initial_error_handler.empty() ? world.initial_error_handler
                                                                           : program.initial_error_handler}};
}

}  // namespace

void node_membership::set_cores(const std::vector<protocol::core>& cores) {
  if (std::ranges::all_of(cores, [&](const auto& core) { return core.numa_node == cores[0].numa_node; }))
    return;
  for (const protocol::core& core : cores) {
    for (const std::uint32_t cpu : core.cpus) numa_node_by_cpu_[cpu] = core.numa_node;
  }
}

std::vector<protocol::numa_binding> node_membership::numa_bindings(const protocol::launch& order) const {
  std::vector<protocol::numa_binding> bound;
  for (std::size_t index = 0; index < order.ranks.size(); ++index) {
    std::set<std::uint32_t> nodes;
    for (const std::uint32_t cpu : order.ranks[index].cpus) {
      if (const auto found = numa_node_by_cpu_.find(cpu); found != numa_node_by_cpu_.end())
        nodes.insert(found->second);
    }
    if (nodes.size() == 1) bound.push_back({order.processes[index], *nodes.begin()});
  }
  std::ranges::sort(bound, {}, &protocol::numa_binding::process);
  return bound;
}

void node_membership::admit(const protocol::launch& order) {
  may_roll_back_ |= order.origin.checkpoint != 0;
  const auto world = std::make_shared<const protocol::world_description>(order.world);
  const auto numa_nodes = std::make_shared<const std::vector<protocol::numa_binding>>(numa_bindings(order));
  for (std::size_t index = 0; const auto& placed : order.ranks) {
    const process_id id = order.processes[index++];
    members_[id].world = world;
    members_[id].placed = placed;
    members_[id].numa_nodes = numa_nodes;
    last_serial_ = std::max(last_serial_, serial_of(id));
  }
}

protocol::welcome node_membership::attach(process_id rank, std::int32_t pid) {
  out_.to_job(protocol::attached{rank, pid});
  const member& newcomer = members_.at(rank);
  const protocol::world_description& world = *newcomer.world;
  return {.self = rank,
          .world = world.members,
          .world_context = world.context,
          .application = newcomer.placed.program,
          .universe_size = world.universe_size,
          .failure_timeout_ms = settings_.failure_timeout_ms,
          .fault_tolerant = settings_.on_death != protocol::fault_policy::stop,
          .may_give_up = settings_.on_death == protocol::fault_policy::automatic,
          .environment = info_env(world, newcomer.placed, host_names_.at(newcomer.placed.host)),
          .earlier_failures = failures_,
          .routes = settings_.routes,
          .host_names = host_names_,
          .parents = world.parents,
          .world_number = name_in_world(world.index, newcomer.placed.rank).world,
          .numa_nodes = *newcomer.numa_nodes};
}

void node_membership::catch_up(process_id rank) {
  member& newcomer = members_.at(rank);
  newcomer.attached = true;
  for (const auto& message : std::exchange(newcomer.backlog, {})) deliver(rank, message);
}

void node_membership::silence(process_id rank) {
  if (const auto found = members_.find(rank); found != members_.end()) found->second.silenced = true;
}

void node_membership::end(protocol::ended news) {
  if (const auto gone = members_.extract(news.process); gone && gone.mapped().world)
    news.name = name_in_world(gone.mapped().world->index, gone.mapped().placed.rank);
  // The job supervisor is sure to announce this death, and hears of it before anything that follows from it.
  if (news.reached == protocol::progress::in_use && !may_roll_back_ &&
      settings_.goes_on_after_a_death(has_tolerant_rank_)) {
    announce(news.notice(true));
    announced_early_.insert(news.process);
  }
  out_.to_job(news);
  review_agreements();
}

void node_membership::pass_on(process_id sender, protocol::from_process::content message) {
  out_.to_job(protocol::from_process{sender, std::move(message)});
}

void node_membership::receive(process_id sender, protocol::tolerant news) {
  if (!std::exchange(has_tolerant_rank_, true)) pass_on(sender, news);
}

void node_membership::receive(process_id sender, protocol::body_report news) {
  may_roll_back_ = true;
  pass_on(sender, std::move(news));
}

void node_membership::receive(process_id sender, protocol::reported news) {
  news.processes = unreported_.extract(news.processes);
  if (!news.processes.empty()) pass_on(sender, std::move(news));
}

void node_membership::receive(process_id sender, protocol::revoke order) {
  if (!revocations_.insert(order.context)) return;
  for (const process_id id : order.members.on_node(node_).all())
    deliver(id, protocol::revoked{order.context});
  pass_on(sender, std::move(order));
}

void node_membership::receive(process_id sender, protocol::contribution part) {
  if (auto fold = agreements_.add(partial_agreement_of(sender, std::move(part)))) pass_up(std::move(*fold));
}

void node_membership::receive(process_id sender, protocol::finalizing news) {
  members_.at(sender).finalizing = true;
  pass_on(sender, news);
  review_agreements();
}

void node_membership::note_failure(const protocol::down& notice) {
  unreported_.insert(notice.process);
  failures_.recent.push_back(notice);
  // A rank that is launched later has shared nothing with the dead, and needs no final state.
  if (!std::ranges::all_of(members_, [](const auto& entry) { return entry.second.attached; })) return;
  for (const protocol::down& each : std::exchange(failures_.recent, {}))
    failures_.long_past.insert(each.process);
}

void node_membership::announce(const protocol::down& notice) {
  if (announced_early_.erase(notice.process) > 0) return;
  if (notice.failed) note_failure(notice);
  const protocol::to_rank message = notice;
  for (const auto& [id, each] : members_) {
    // A rank that attaches later finds the failures in its welcome. One in MPI_Finalize may still be sending
    // to other worlds.
    if (notice.failed ? each.attached : !each.finalizing || !each.world->members.position_of(notice.process))
      deliver(id, message);
  }
}

void node_membership::deliver(const protocol::to_processes& mail) {
  const auto* revocation = std::get_if<protocol::revoked>(&mail.message);
  if (revocation != nullptr && !revocations_.insert(revocation->context)) return;
  for (const process_id id : mail.processes.on_node(node_).all()) deliver(id, mail.message);
}

void node_membership::deliver(process_id rank, const protocol::to_rank& message) {
  // Another host may have had its part of a launch, and dialed, before this one has had its own.
  if (serial_of(rank) <= last_serial_ && !members_.contains(rank)) return;
  member& receiver = members_[rank];
  if (receiver.silenced) return;
  if (receiver.attached) return out_.to_rank(rank, message);
  receiver.backlog.push_back(message);
}

void node_membership::pass_up(protocol::partial_agreement fold) {
  // While one contributor is at work, the job supervisor waits for this result. Once none is, it may have
  // decided without them, and would take a late result for a new agreement.
  if (std::ranges::any_of(fold.contributors.all(), [&](process_id id) { return is_working(id); }))
    out_.to_job(std::move(fold));
}

void node_membership::review_agreements() {
  for (auto& fold : agreements_.review()) pass_up(std::move(fold));
}

bool node_membership::is_working(process_id rank) const {
  const auto found = members_.find(rank);
  return found != members_.end() && !found->second.finalizing;
}

}  // namespace troupe::supervisor
