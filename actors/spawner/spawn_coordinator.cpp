#include "actors/spawner/spawn_coordinator.hpp"

#include <algorithm>
#include <set>

#include "actors/spawner/port_name.hpp"
#include "protocol/wire/dispatch.hpp"

namespace troupe::spawner {
namespace {

protocol::dpm_error closed_port() { return {error_class::port, "the port is not open, or no longer"}; }

protocol::dpm_outcome union_of(context_id operation, context_id context, std::vector<process_id> low,
                               const std::vector<process_id>& high) {
  const auto boundary = static_cast<std::int32_t>(low.size());
  low.insert(low.end(), high.begin(), high.end());
  return {.operation = operation, .context = context, .everyone = low, .boundary = boundary};
}

template <class Map, class Test>
auto keys_where(const Map& entries, Test holds) {
  std::vector<typename Map::key_type> keys;
  for (const auto& [key, value] : entries) {
    if (holds(value)) keys.push_back(key);
  }
  return keys;
}

}  // namespace

void spawn_coordinator::receive(to_coordinator message) {
  std::visit([this](auto& held) { on(held); }, message);
}

// -- Operations ---------------------------------------------------------------------------------------------

void spawn_coordinator::on(member_entered& news) {
  operation& call = operations_[news.message.operation];
  call.entered.push_back(news.member);
  if (news.message.plan) {
    call.root = news.member;
    call.request = std::move(news.message.plan);
  }
  if (call.request && call.entered.size() == call.request->members.size())
    begin(news.message.operation, call, protocol::dpm_request(*call.request));
}

void spawn_coordinator::begin(context_id id, operation& call, const protocol::dpm_request& request) {
  const auto connect = [&](const protocol::connect_action& action) {
    try {
      const port_name name = port_name::parse(action.port);
      call.port_job = name.job;
      send_(to_other_coordinator{
          name.job, protocol::connect_request{id, name.text(), request.members, job_of(call.root)}});
    } catch (const std::invalid_argument& mistake) {
      cancel(id, {error_class::port, mistake.what()});
    }
  };
  const auto accept = [&](const protocol::accept_action& action) {
    const auto found = ports_.find(action.port);
    if (found == ports_.end()) return cancel(id, closed_port());
    found->second.accepts.push_back(id);
    match(found->second);
  };
  std::visit(
      protocol::handlers{connect, accept, [&](const protocol::dpm_error& mistake) { cancel(id, mistake); },
                         [&](const protocol::spawn_action&) {
                           send_(start_spawn{id, call.root, request});
                         }},
      request.wanted);
}

// A member that enters after the operation has failed opens it anew, meets the same fault, and cancels.
void spawn_coordinator::on(const member_cancelled& news) {
  const auto& [id, reason] = news.message;
  const auto found = operations_.find(id);
  if (found == operations_.end() || std::ranges::count(found->second.entered, news.member) == 0) return;
  // Only the root sees its time run out, so the others must enter before they can be told.
  auto& request = found->second.request;
  if (reason.kind == error_class::port && request && found->second.entered.size() < request->members.size()) {
    request->wanted = reason;
  } else {
    cancel(id, reason);
  }
}

void spawn_coordinator::on(process_ended news) {
  const auto has_entered = [&](const operation& call) {
    return std::ranges::count(call.entered, news.process) > 0;
  };
  for (const context_id id : keys_where(operations_, has_entered)) cancel(id, {error_class::proc_failed, ""});
}

void spawn_coordinator::cancel(context_id id, const protocol::dpm_error& reason) {
  const auto found = operations_.find(id);
  if (found == operations_.end()) return;
  // The port's job may have accepted already.
  if (const auto job = found->second.port_job)
    return send_(to_other_coordinator{*job, protocol::dpm_cancel{id, reason}});
  finish({id, reason});
}

void spawn_coordinator::finish(protocol::dpm_outcome outcome) {
  const auto entry = operations_.extract(outcome.operation);
  if (!entry) return;
  operation& call = entry.mapped();
  for (auto& [name, waiting] : ports_) std::erase(waiting.accepts, outcome.operation);
  if (const auto* spawn =
          call.request ? std::get_if<protocol::spawn_action>(&call.request->wanted) : nullptr) {
    outcome.counts.resize(spawn->commands.size());
    for (std::size_t index = 0; index < outcome.counts.size(); ++index)
      outcome.counts[index].wanted = spawn->commands[index].count;
  }
  if (call.children_awaited > 0)
    std::erase_if(awaited_children_, [&](const auto& child) { return child.second == outcome.operation; });
  std::ranges::sort(call.entered);
  send_(operation_decided{std::move(call.entered), std::move(outcome)});
}

// -- Spawns -------------------------------------------------------------------------------------------------

void spawn_coordinator::on(const spawn_launched& news) {
  const auto& [id, world] = news;
  const auto found = operations_.find(id);
  // It may have failed meanwhile. The job supervisor then stops the children.
  if (found == operations_.end()) return;
  operation& call = found->second;
  call.success = union_of(id, protocol::family_context(world.context), world.parents, world.members.all());
  for (const auto& program : world.programs) call.success.counts.push_back({.started = program.count});
  call.children_awaited = world.members.size();
  for (const process_id child : world.members.all()) awaited_children_[child] = id;
}

void spawn_coordinator::on(child_attached news) {
  const auto entry = awaited_children_.extract(news.child);
  if (!entry) return;
  operation& call = operations_.at(entry.mapped());
  if (--call.children_awaited == 0) finish(call.success);
}

void spawn_coordinator::on(const child_failed& news) {
  if (const auto entry = awaited_children_.extract(news.child))
    cancel(entry.mapped(), {error_class::spawn, news.cause});
}

// -- Ports --------------------------------------------------------------------------------------------------

void spawn_coordinator::on(const port_closed& news) {
  const auto entry = ports_.extract(news.name);
  if (!entry) return;
  for (const context_id id : entry.mapped().accepts) cancel(id, closed_port());
  for (const auto& request : entry.mapped().connects) refuse(request, closed_port());
}

void spawn_coordinator::on(protocol::connect_request& request) {
  const auto found = ports_.find(request.port);
  if (found == ports_.end()) return refuse(request, closed_port());
  found->second.connects.push_back(std::move(request));
  match(found->second);
}

void spawn_coordinator::on(const protocol::dpm_cancel& message) {
  for (auto& [name, waiting] : ports_) {
    const auto request =
        std::ranges::find(waiting.connects, message.operation, &protocol::connect_request::operation);
    if (request == waiting.connects.end()) continue;
    refuse(*request, message.reason);
    waiting.connects.erase(request);
  }
}

void spawn_coordinator::on(const job_unreachable& news) {
  for (auto& [name, waiting] : ports_)
    std::erase_if(waiting.connects,
                  [&](const protocol::connect_request& request) { return request.job == news.job; });
  for (const context_id id :
       keys_where(operations_, [&](const operation& call) { return call.port_job == news.job; }))
    finish({id, protocol::dpm_error{error_class::port, "the port's job cannot be reached: " + news.cause}});
}

void spawn_coordinator::match(port& waiting) {
  while (!waiting.accepts.empty() && !waiting.connects.empty()) {
    const context_id accept = waiting.accepts.front();
    const protocol::connect_request connect = std::move(waiting.connects.front());
    waiting.connects.pop_front();
    const context_id context =
        make_context(static_cast<std::uint64_t>(accept), static_cast<std::uint64_t>(connect.operation),
                     is_oversubscribed(accept) || is_oversubscribed(connect.operation));
    auto outcome =
        union_of(connect.operation, context,
                 operations_.at(accept).request.value_or(protocol::dpm_request{}).members, connect.members);
    if (const auto everyone = outcome.everyone.all();
        std::set(everyone.begin(), everyone.end()).size() < everyone.size()) {
      refuse(connect, {error_class::port, "the group that accepts has a process of the one that connects"});
      continue;
    }
    outcome.counterpart = accept;
    send_(to_other_coordinator{connect.job, outcome});
    std::swap(outcome.operation, outcome.counterpart);
    finish(std::move(outcome));
  }
}

void spawn_coordinator::refuse(const protocol::connect_request& request, const protocol::dpm_error& reason) {
  send_(to_other_coordinator{request.job, protocol::dpm_outcome{request.operation, reason}});
}

}  // namespace troupe::spawner
