#include "actors/supervisor/job/dpm_router.hpp"

#include <algorithm>

#include "os/text.hpp"
#include "protocol/wire/dispatch.hpp"

namespace troupe::supervisor {
namespace {

/// Of an accept, the outcome of the connect that it has met, and the other way round.
protocol::to_members for_other_group(protocol::to_members mail) {
  std::vector<process_id> others = mail.outcome.everyone.all();
  const auto boundary = others.begin() + mail.outcome.boundary;
  const bool is_low = std::count(others.begin(), boundary, mail.members.all().front()) > 0;
  is_low ? others.erase(others.begin(), boundary) : others.erase(boundary, others.end());
  std::swap(mail.outcome.operation, mail.outcome.counterpart);
  return {others, std::move(mail.outcome)};
}

}  // namespace

// -- From the ranks -----------------------------------------------------------------------------------------

void dpm_router::receive(process_id sender, const protocol::dynamic_request& request) {
  std::visit([&](const auto& held) { on(sender, held); }, request);
}

void dpm_router::on(process_id sender, const protocol::dpm_enter& message) {
  const std::uint32_t job = message.deciding_job;
  if (interrupted_.contains(message.operation))
    return deliver({{sender}, {message.operation, interruption_}});
  if (job != own_job_ && !peers_.is_connected(job))
    return deliver({{sender}, {message.operation, protocol::dpm_error{error_class::proc_failed}}});
  owed_[{sender, message.operation}] = job;
  if (job == own_job_) return out_.to_coordinator(spawner::member_entered{sender, message});
  peers_.send(job, protocol::from_member{sender, message});
}

void dpm_router::on(process_id sender, const protocol::dpm_cancel& message) {
  const auto found = owed_.find({sender, message.operation});
  if (found == owed_.end()) return;
  if (found->second == own_job_) return out_.to_coordinator(spawner::member_cancelled{sender, message});
  peers_.send(found->second, protocol::from_member{sender, message});
}

void dpm_router::on(process_id sender, const protocol::inquiry& question) {
  const auto reply = [this, sender, number = question.number](
                         const std::optional<protocol::dpm_error>& problem, const std::string& port = "") {
    job_.tell({sender}, protocol::reply{number, problem, port});
  };
  const auto give_port = [reply, service = question.service](const std::optional<std::string>& port) {
    if (port) return reply({}, *port);
    reply({{error_class::name, fmt::format("the name '{}' is not published", os::printable(service))}});
  };
  try {
    switch (question.about) {
      case protocol::topic::open_port: {
        const std::string port = peers_.new_port_name();
        port_owners_[port] = sender;
        out_.to_coordinator(spawner::port_opened{port});
        return reply({}, port);
      }
      case protocol::topic::close_port:
        if (port_owners_.erase(question.port) == 0) fail(error_class::port, "this job has no such open port");
        out_.to_coordinator(spawner::port_closed{question.port});
        return reply({});
      case protocol::topic::publish_name:
        return names_.publish(question.service, question.port, sender, reply);
      case protocol::topic::unpublish_name: return names_.unpublish(question.service, question.port, reply);
      case protocol::topic::lookup_name: return names_.look_up(question.service, give_port);
    }
  } catch (const error& problem) {
    reply({{problem.kind(), problem.what()}});
  } catch (const std::runtime_error& problem) {
    reply({{error_class::other, problem.what()}});
  }
}

// -- Processes ----------------------------------------------------------------------------------------------

void dpm_router::on_event(const event& news) {
  if (spawns_.empty()) return;
  if (const auto* arrival = std::get_if<events::attached>(&news))
    out_.to_coordinator(spawner::child_attached{arrival->process});
  const auto* end = std::get_if<events::ended>(&news);
  if (end == nullptr || job_.state().process(end->process).attached) return;
  const host_record& host = job_.state().hosts()[host_of(end->process)];
  const std::string fate = host.lost || !end->status ? "was lost" : end->status->describe();
  out_.to_coordinator(spawner::child_failed{
      end->process, fmt::format("{} {} before MPI_Init", job_.name_of(end->process), fate)});
}

void dpm_router::on_down(process_id process) {
  if (!owed_.empty()) out_.to_coordinator(spawner::process_ended{process});
  std::erase_if(owed_, [&](const auto& entry) { return entry.first.first == process; });
  std::erase_if(port_owners_, [&](const auto& port) {
    if (port.second == process) out_.to_coordinator(spawner::port_closed{port.first});
    return port.second == process;
  });
  names_.unpublish_all(process);
}

void dpm_router::on_launched(context_id operation, const protocol::world_description& world) {
  spawns_[operation] = {world.index, world.context};
  out_.to_coordinator(spawner::spawn_launched{operation, world});
}

void dpm_router::on_launch_failed(const protocol::launch_failed& news) {
  const auto world = job_.state().worlds().find(news.world);
  if (world == job_.state().worlds().end()) return;
  for (const process_id child : world->second.members)
    out_.to_coordinator(spawner::child_failed{child, news.cause});
}

// -- From the coordinator -----------------------------------------------------------------------------------

void dpm_router::receive(spawner::from_coordinator message) {
  std::visit([this](auto& held) { on(held); }, message);
}

void dpm_router::on(const spawner::start_spawn& order) {
  spawns_.try_emplace(order.operation);
  out_.start_spawn(order);
}

void dpm_router::on(spawner::operation_decided& news) {
  const auto spawn = spawns_.extract(news.outcome.operation);
  if (const auto world = spawn ? spawn.mapped() : std::nullopt; world && news.outcome.problem) {
    // With this the parents drop what the children may have sent them.
    news.outcome.context = protocol::family_context(world->context);
    job_.discard_world(world->index);
  }
  deliver({news.members, std::move(news.outcome)});
}

void dpm_router::on(const spawner::to_other_coordinator& mail) {
  const auto connect = [&](const protocol::connect_request& request) {
    try {
      peers_.connect_to(request.port);
      peers_.send(mail.job, request, request.members);
    } catch (const std::runtime_error& failure) {
      out_.to_coordinator(spawner::job_unreachable{mail.job, failure.what()});
    }
  };
  std::visit(
      protocol::handlers{
          connect, [&](const protocol::dpm_cancel& message) { peers_.send(mail.job, message); },
          [&](const protocol::dpm_outcome& outcome) { peers_.send(mail.job, outcome, outcome.everyone); }},
      mail.message);
}

void dpm_router::on_coordinator_restarted() {
  interrupt_all({error_class::other, "mpiexec's spawn coordinator has failed"});
}

void dpm_router::take_over() {
  interrupt_all({error_class::spawn, "the job supervisor was lost during the call"});
  deliver_ready_outcomes();
}

void dpm_router::interrupt_all(protocol::dpm_error reason) {
  interruption_ = std::move(reason);
  for (const auto& [member, job] : owed_) {
    if (job == own_job_) interrupted_.insert(member.second);
  }
  for (const auto& [operation, world] : std::exchange(spawns_, {})) {
    if (world) job_.discard_world(world->index);
  }
  fail_operations_of(own_job_, interruption_);
  // Other jobs may wait for an outcome that is now forgotten, or have decided one that nobody here will hear
  // of.
  peers_.disconnect_all(interruption_.cause);
  for (const auto& [port, owner] : port_owners_) out_.to_coordinator(spawner::port_opened{port});
}

// -- From other jobs ----------------------------------------------------------------------------------------

void dpm_router::on_peer_message(std::uint32_t job, peer_jobs::dpm_message message) {
  std::visit(protocol::handlers{[&](protocol::from_member& mail) {
                                  std::visit([&](const auto& held) { on(mail.member, held); }, mail.message);
                                },
                                [&](protocol::to_members& mail) { on_outcome(job, std::move(mail)); },
                                [&](protocol::alternative_of<spawner::to_coordinator> auto& held) {
                                  out_.to_coordinator(std::move(held));
                                }},
             message);
}

// The deciding job was lost after it had told only some. Jobs that differ on an outcome cannot work together.
void dpm_router::on_outcome(std::uint32_t job, protocol::to_members mail) {
  if (!mail.outcome.problem && failed_.contains(mail.outcome.operation))
    return peers_.disconnect(job, "a call that failed here has succeeded there");
  deliver(std::move(mail));
}

void dpm_router::on_peer_lost(std::uint32_t job, const std::string& cause) {
  out_.to_coordinator(spawner::job_unreachable{job, cause});
  deliver_ready_outcomes();
  fail_operations_of(job, {error_class::proc_failed});
}

void dpm_router::fail_operations_of(std::uint32_t job, const protocol::dpm_error& reason) {
  for (const auto& [member, deciding_job] : std::map(owed_)) {
    if (deciding_job == job) deliver({{member.first}, {member.second, reason}});
  }
}

// -- Outcomes -----------------------------------------------------------------------------------------------

void dpm_router::deliver(protocol::to_members outcome) {
  const context_id operation = outcome.outcome.operation;
  if (succeeded_.contains(operation)) return;
  if (outcome.outcome.problem) failed_.insert(operation);
  // Within one job an outcome comes once, but a rollback may repeat the call.
  if (!peers_.other_jobs_of(outcome.outcome.everyone).empty()) succeeded_.insert(operation);
  for (const process_id id : outcome.members.all()) owed_.erase({id, operation});
  undelivered_.push_back(std::move(outcome));
  deliver_ready_outcomes();
}

void dpm_router::deliver_ready_outcomes() {
  for (auto& mail : std::exchange(undelivered_, {})) {
    if (std::ranges::any_of(mail.outcome.everyone.all(),
                            [&](process_id id) { return peers_.awaits_news_of(id); })) {
      undelivered_.push_back(std::move(mail));
    } else {
      deliver_now(std::move(mail));
    }
  }
}

void dpm_router::send_to_jobs(const protocol::to_members& mail) {
  for (const std::uint32_t job : peers_.other_jobs_of(mail.members)) {
    std::vector<process_id> members = mail.members.all();
    // The receiver passes a success on in its turn, in case this job is lost before it has told the rest.
    if (mail.outcome.problem) std::erase_if(members, [&](process_id id) { return job_of(id) != job; });
    peers_.send(job, protocol::to_members{members, mail.outcome}, mail.outcome.everyone);
  }
}

void dpm_router::deliver_now(protocol::to_members mail) {
  peers_.announce_absent(mail.outcome.everyone);
  send_to_jobs(mail);
  if (mail.outcome.counterpart != context_id{} && jobs_of(mail.outcome.everyone).size() > 2)
    send_to_jobs(for_other_group(mail));
  job_.tell(mail.members, std::move(mail.outcome));
}

}  // namespace troupe::supervisor
