#include "native/remote/remote_router.hpp"

#include <fmt/core.h>
#include <caf/actor_registry.hpp>
#include <caf/default_attachable.hpp>
#include <caf/make_actor.hpp>
#include <troupe/actors/errors.hpp>

#include <cstring>

#include "native/remote/proxy.hpp"

namespace troupe::native {
namespace {

struct message_head {
  caf::actor_id receiver;
  actor_address sender;
  std::uint64_t id;
  std::uint64_t stages;
  std::uint64_t hop_time;  ///< of a request
};
static_assert(sizeof(message_head) == 48 && std::has_unique_object_representations_v<message_head>);

caf::error exit_because(caf::exit_reason reason, const std::string& cause) {
  return {static_cast<std::uint8_t>(reason), caf::atom("exit"), caf::make_message(cause)};
}

/// Reports why a message cannot be delivered: to the actor that waits for it, or else to its sender.
void refuse(const caf::strong_actor_ptr& receiver, const caf::strong_actor_ptr& sender, caf::message_id id,
            const caf::error& problem) {
  if (id.is_request()) return fail_request(sender, id, problem);
  if (!id.is_response()) fmt::print(stderr, "troupe: a message is lost: {}\n", describe(problem));
  if (const auto& told = id.is_response() ? receiver : sender)
    told->enqueue(nullptr, id.is_response() ? id : caf::make_message_id(), caf::make_message(problem),
                  nullptr);
}

}  // namespace

caf::node_id node_of_process(process_id process) {
  caf::node_id::default_data::host_id_type host{};
  std::memcpy(host.data(), &process, sizeof process);
  return caf::make_node_id(1, host);
}

process_id process_of(const caf::node_id& node) {
  process_id process{};
  std::memcpy(&process, static_cast<const caf::node_id::default_data&>(*node).host_id().data(),
              sizeof process);
  return process;
}

bool is_loss(const caf::error& reason) { return reason == caf::exit_reason::remote_link_unreachable; }

std::optional<process_id> lost_process(const caf::error& reason) {
  if (!is_loss(reason) && reason != caf::sec::request_receiver_down) return std::nullopt;
  if (!reason.context().match_elements<std::string, std::uint64_t>()) return std::nullopt;
  return process_id{reason.context().get_as<std::uint64_t>(1)};
}

remote_router::remote_router(caf::actor_system& system, actor_port& port, const rank_table& ranks,
                             timers& clock)
    : system_(system),
      port_(port),
      ranks_(ranks),
      clock_(clock),
      self_(port.self()),
      proxies_(system, *this),
      context_(&system) {
  context_.proxy_registry_ptr(&proxies_);
  clock.on_request_timeout = [this](caf::actor_id requester, caf::message_id id) {
    forget_request(requester, id);
  };
}

writer remote_router::start_message(message_kind what) {
  return writer(&context_, std::string(1, static_cast<char>(what)));
}

void remote_router::receive(process_id sender, std::string_view bytes) {
  reader in(&context_, bytes);
  switch (const auto what = in.get<message_kind>()) {
    case message_kind::message: return receive_message(sender, in);
    case message_kind::watch: return receive_watch(sender, in.get<caf::actor_id>());
    case message_kind::link:
    case message_kind::unlink: return receive_link(sender, in, what == message_kind::link);
    case message_kind::departure:
    case message_kind::arrival: return receive_hop(sender, in, what == message_kind::arrival);
    case message_kind::heard: return on_heard(in.get<caf::actor_id>());
    case message_kind::ended:
      const auto actor = in.get<caf::actor_id>();
      caf::error reason;
      in(reason);
      remote_ends_.note(sender, actor, reason);
      return proxies_.erase(node_of_process(sender), actor, std::move(reason));
  }
}

// -- Handles ------------------------------------------------------------------------------------------------

caf::actor remote_router::handle_of(actor_address actor) {
  if (actor.process == self_ && actor.actor == process_sentinel_id) actor.actor = spawn_service_id;
  return caf::actor_cast<caf::actor>(actor_at(actor));
}

caf::strong_actor_ptr remote_router::actor_at(actor_address where) {
  if (where.actor == caf::invalid_actor_id) return nullptr;
  if (where.process == self_) return system_.registry().get(where.actor);
  return proxies_.get_or_put(node_of_process(where.process), where.actor);
}

caf::strong_actor_ptr remote_router::make_proxy(caf::node_id node, caf::actor_id id) {
  // CAF asks about a null handle too.
  if (id == caf::invalid_actor_id) return nullptr;
  const process_id process = process_of(node);
  if (id >= process_sentinel_id) {
    port_.probe(process);
  } else {
    writer out = start_message(message_kind::watch);
    out.put(id);
    port_.send(process, std::move(out.bytes));
  }
  caf::actor_config config;
  auto fresh = caf::make_actor<proxy, caf::strong_actor_ptr>(id, std::move(node), &system_, config, *this,
                                                             actor_address{process, id});
  // If the actor is known to have ended, its proxy ends at once. The answer to the `watch` then only removes
  // the proxy from the registry.
  auto reason = remote_ends_.find(process, id);
  if (!reason) reason = remote_ends_.find(process, process_sentinel_id);
  if (reason && id != process_sentinel_id) static_cast<proxy*>(fresh->get())->kill_proxy(nullptr, *reason);
  return fresh;
}

void remote_router::publish(const caf::strong_actor_ptr& actor) {
  std::unique_lock held(mutex_);
  if (const auto found = published_.find(actor->id()); found != published_.end() && found->second.is_attached)
    return;
  held.unlock();
  // Register it first, so that no other thread finds it published while a response to it cannot be delivered.
  system_.registry().put(actor->id(), actor);
  held.lock();
  published_actor& entry = published_.try_emplace(actor->id(), published_actor{actor}).first->second;
  if (std::exchange(entry.is_attached, true)) return;
  held.unlock();
  actor->get()->attach_functor([this, id = actor->id()](const caf::error& reason) { on_exit(id, reason); });
}

std::vector<caf::strong_actor_ptr> remote_router::published() {
  const std::lock_guard held(mutex_);
  std::vector<caf::strong_actor_ptr> all;
  for (const auto& [id, entry] : published_) {
    if (id < process_sentinel_id) all.push_back(entry.actor);
  }
  return all;
}

// -- Messages -----------------------------------------------------------------------------------------------

void remote_router::send(actor_address receiver, caf::mailbox_element& mail) {
  const actor_address sender =
      mail.sender ? actor_address{process_of(mail.sender->node()), mail.sender->id()} : actor_address{};
  const hop next{mail.mid.is_request() ? hop_clock_.tick() : 0, receiver.process};
  writer out = start_message(message_kind::message);
  out.put(message_head{receiver.actor, sender, mail.mid.integer_value(), mail.stages.size(), next.time});
  for (caf::strong_actor_ptr& stage : mail.stages) out(stage);
  if (const auto problem = out.put_content(mail.content()))
    return refuse(actor_at(receiver), mail.sender, mail.mid, problem);

  if (sender.process == self_) {
    publish(mail.sender);
    if (mail.mid.is_request()) track_request(mail.sender, mail.mid, next);
  } else if (mail.sender && mail.mid.is_request() && receiver.process != sender.process) {
    send_hop_notice(message_kind::departure, sender, mail.mid, next);
  }
  port_.send(receiver.process, std::move(out.bytes));
}

void remote_router::receive_message(process_id from, reader& in) {
  const auto head = in.get<message_head>();
  const caf::message_id id(head.id);
  const caf::strong_actor_ptr receiver = actor_at({self_, head.receiver});
  caf::strong_actor_ptr sender = actor_at(head.sender);
  hop_clock_.observe(head.hop_time);
  if (id.is_response()) forget_request(head.receiver, id);
  if (id.is_request() && sender && head.sender.process != from) {
    if (head.sender.process == self_) {
      forget_request(head.sender.actor, id);
    } else {
      send_hop_notice(message_kind::arrival, head.sender, id, {head.hop_time, self_});
    }
  }
  if (!receiver) return fail_request(sender, id, receiver_down("the actor has ended"));
  if (id.is_response()) clock_.cancel_request_timeout(receiver->get(), id);

  caf::mailbox_element::forwarding_stack stages(head.stages);
  for (caf::strong_actor_ptr& stage : stages) in(stage);
  caf::message content;
  if (const auto problem = in.get_content(content)) return refuse(receiver, sender, id, problem);
  receiver->enqueue(caf::make_mailbox_element(std::move(sender), id, std::move(stages), std::move(content)),
                    nullptr);
}

// -- Requests -----------------------------------------------------------------------------------------------

void remote_router::track_request(const caf::strong_actor_ptr& requester, caf::message_id id, hop first) {
  const std::lock_guard held(mutex_);
  if (published_.contains(requester->id()))
    requests_.insert_or_assign({requester->id(), id.request_id().integer_value()},
                               open_request{requester, id, request_location(first)});
}

void remote_router::forget_request(caf::actor_id requester, caf::message_id id) {
  decltype(requests_)::node_type removed;
  const std::lock_guard held(mutex_);
  removed = requests_.extract({requester, id.request_id().integer_value()});
}

void remote_router::send_hop_notice(message_kind kind, actor_address requester, caf::message_id id,
                                    hop made) {
  writer notice = start_message(kind);
  notice.put(requester.actor);
  notice.put(id.request_id().integer_value());
  notice.put(made);
  port_.send(requester.process, std::move(notice.bytes));
}

void remote_router::receive_hop(process_id sender, reader& in, bool has_arrived) {
  const auto requester = in.get<caf::actor_id>();
  const auto id = in.get<std::uint64_t>();
  const auto made = in.get<hop>();
  {
    const std::lock_guard held(mutex_);
    const auto found = requests_.find({requester, id});
    if (found == requests_.end()) return;
    if (has_arrived) {
      found->second.location.on_arrival(made);
    } else {
      found->second.location.on_departure(made, sender);
    }
  }
  port_.probe(made.to);
}

void remote_router::bounce_requests(std::optional<process_id> served_by, bool has_failed,
                                    const caf::error& reason) {
  std::vector<open_request> failed;
  {
    const std::lock_guard held(mutex_);
    for (auto entry = requests_.begin(); entry != requests_.end();) {
      if (served_by && !entry->second.location.is_lost_with(*served_by, has_failed)) {
        ++entry;
      } else {
        failed.push_back(std::move(requests_.extract(entry++).mapped()));
      }
    }
  }
  if (served_by && !failed.empty()) report(*served_by);
  for (const open_request& each : failed) {
    clock_.cancel_request_timeout(each.requester->get(), each.id);
    fail_request(each.requester, each.id, reason);
  }
}

// -- Ends ---------------------------------------------------------------------------------------------------

void remote_router::receive_watch(process_id watcher, caf::actor_id actor) {
  caf::strong_actor_ptr known = actor_at({self_, actor});
  std::unique_lock held(mutex_);
  if (const auto found = published_.find(actor); !known && found != published_.end())
    known = found->second.actor;
  held.unlock();
  if (known) publish(known);
  held.lock();
  if (const auto found = published_.find(actor); found != published_.end()) {
    found->second.watchers.insert(watcher);
    return;
  }
  held.unlock();
  send_exit_notice(watcher, actor,
                   local_ends_.find(self_, actor)
                       .value_or(exit_because(caf::exit_reason::unknown, "the actor had ended already")));
}

void remote_router::on_exit(caf::actor_id actor, const caf::error& reason) {
  local_ends_.note(self_, actor, reason);
  std::unique_lock held(mutex_);
  const auto entry = published_.extract(actor);
  requests_.erase(requests_.lower_bound({actor, 0}), requests_.lower_bound({actor + 1, 0}));
  held.unlock();
  for (const process_id watcher : entry.mapped().watchers) send_exit_notice(watcher, actor, reason);
}

void remote_router::send_exit_notice(process_id watcher, caf::actor_id actor, const caf::error& reason) {
  if (port_.has_ended(watcher)) return;
  writer out = start_message(message_kind::ended);
  out.put(actor);
  put_reason(out, reason);
  port_.send(watcher, std::move(out.bytes));
}

void remote_router::send_link(actor_address remote, caf::abstract_actor& local, bool is_made) {
  // `publish` would lock the actor again. The remote side's `watch` message completes the publishing.
  if (is_made) {
    const std::lock_guard held(mutex_);
    published_.try_emplace(local.id(), published_actor{local.ctrl()});
  }
  writer out = start_message(is_made ? message_kind::link : message_kind::unlink);
  out.put(remote.actor);
  out.put(local.id());
  port_.send(remote.process, std::move(out.bytes));
}

void remote_router::receive_link(process_id sender, reader& in, bool is_made) {
  const caf::strong_actor_ptr local = actor_at({self_, in.get<caf::actor_id>()});
  const caf::strong_actor_ptr remote = actor_at({sender, in.get<caf::actor_id>()});
  if (local && !local->get()->getf(caf::abstract_actor::is_terminated_flag))
    proxy::mirror_link(*local->get(), *remote->get(), is_made);
}

void remote_router::on_down(const actor_port::down& notice) {
  const process_id process = notice.process;
  const bool failed = notice.failed;
  const std::string cause = ranks_.describe(notice);
  const caf::node_id node = node_of_process(process);
  caf::error loss = caf::exit_reason::remote_link_unreachable;
  loss.context() = caf::make_message(cause, static_cast<std::uint64_t>(process));
  remote_ends_.note(process, process_sentinel_id, loss);
  const auto all = proxies_.get_all(node);
  for (const caf::strong_actor_ptr& each : all) {
    if (failed) static_cast<proxy*>(each->get())->on_process_lost();
  }
  for (const caf::strong_actor_ptr& each : all) {
    const bool is_normal = !failed && each->id() == process_sentinel_id;
    proxies_.erase(node, each->id(), is_normal ? caf::error{} : loss);
  }
  // Last, so that whoever tries again by name does not reach the same actor.
  bounce_requests(process, failed, receiver_down(loss));
}

void remote_router::report(process_id process) {
  // A job that has lost its last rank has lost its result, whichever actors are left to be told.
  if (ranks_.next_alive(0)) port_.report(process);
}

void remote_router::send_heard(actor_address supervisor) {
  writer out = start_message(message_kind::heard);
  out.put(supervisor.actor);
  port_.send(supervisor.process, std::move(out.bytes));
}

bool remote_router::is_for_service(caf::attachable& observer) {
  return std::ranges::any_of(std::array{spawn_service_id, name_registry_id}, [&](caf::actor_id id) {
    const caf::strong_actor_ptr own = actor_at({self_, id});
    return own && observer.matches(caf::default_attachable::observe_token{own->address(),
                                                                          caf::default_attachable::monitor});
  });
}

void remote_router::close() {
  port_.close();
  bounce_requests(std::nullopt, false, receiver_down("the actor system has ended"));
}

}  // namespace troupe::native
