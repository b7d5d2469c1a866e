// The supervisor as an actor: it carries out what `supervision_protocol` decides.
#include <fmt/core.h>
#include <caf/send.hpp>
#include <troupe/actors/supervision.hpp>

#include "native/policy/supervision_protocol.hpp"
#include "native/remote/function_registry.hpp"
#include "native/runtime/actor_runtime.hpp"
#include "native/services/spawn_service.hpp"
#include "os/text.hpp"

namespace troupe::detail {

template <class Inspector>
typename Inspector::result_type inspect(Inspector& visit, child& one) {
  return visit(one.restart, one.shutdown_timeout, one.name, one.where.kind, one.where.rank, one.where.host,
               one.what.key, one.what.arguments);
}

/// A `supervision` in a form that can be sent to the process of its supervisor.
struct plan_access {
  plan_access() = default;
  plan_access(std::string title, const supervision& plan)
      : name(std::move(title)), rules(plan), children(plan.children_.begin(), plan.children_.end()) {
    using std::chrono::milliseconds;
    if (rules.max_restarts < 0 || std::min({rules.period, rules.backoff, rules.max_backoff}) < milliseconds{})
      throw std::invalid_argument(fmt::format("a rule of the supervisor '{}' is negative", name));
    std::unordered_set<std::string_view> names;
    for (const child& each : children) {
      if (!each.name.empty() && !names.insert(each.name).second) supervision::refuse_name(each.name);
    }
  }

  std::string name;
  restart_rules rules;
  std::vector<child> children;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& visit, plan_access& plan) {
  restart_rules& rules = plan.rules;
  return visit(plan.name, rules.strategy, rules.max_restarts, rules.period, rules.backoff, rules.max_backoff,
               plan.children);
}

}  // namespace troupe::detail

namespace troupe::native {
namespace {

/// Answered once all children have started.
using ready_atom = caf::atom_constant<caf::atom("ready")>;

class supervisor_actor;
using supervisor_code = detail::class_actor<supervisor_actor, detail::plan_access>;

const char* words_for(strategy chosen) {
  return std::array{"one for one", "one for all", "rest for one"}[static_cast<std::size_t>(chosen)];
}

class supervisor_actor final : public caf::event_based_actor, private supervision_protocol::driver {
public:
  supervisor_actor(caf::actor_config& config, detail::plan_access plan)
      : event_based_actor(config),
        plan_(std::move(plan)),
        children_(plan_.children.size()),
        protocol_(plan_.rules, {plan_.children.begin(), plan_.children.end()}, *this) {}

  caf::behavior make_behavior() override {
    set_error_handler([](caf::error&) {});
    set_down_handler([this](caf::down_msg& notice) {
      if (const auto entry = indices_.extract(notice.source)) on_ended(entry.mapped(), notice.reason);
    });
    set_exit_handler([this](caf::exit_msg& order) {
      if (!order.reason) return;
      reason_ = order.reason;
      protocol_.shut_down();
      advance();
    });
    runtime_.tree.show(id(), 0,
                       {.id = id(),
                        .kind = "supervisor",
                        .name = plan_.name,
                        .state = "running",
                        .detail = words_for(plan_.rules.strategy)});
    advance();
    return {[this](ready_atom) {
              ready_ = make_response_promise();
              if (is_ready_) announce_ready();
            },
            [this](caf::tick_atom) {
              alarm_ = instant::max();
              advance();
            },
            [this](caf::pong_atom) { protocol_.on_host_alive(process_of(current_sender()->node())); }};
  }

  void on_exit() override { children_.clear(); }

  /// Until `supervise` returns, its caller hears of a failure, and a nested supervisor's parent always does.
  void release_to_program() {
    const std::lock_guard held(hearing_mutex_);
    is_heard_ = false;
    if (has_given_up_) runtime_.unheard.add(id(), plan_.name);
  }

  void attach(caf::attachable_ptr observer) override {
    if (dynamic_cast<silent_observer*>(observer.get()) == nullptr &&
        !runtime_.router.is_for_service(*observer))
      note_heard();
    event_based_actor::attach(std::move(observer));
  }
  bool add_backlink(caf::abstract_actor* other) override {
    note_heard();
    return event_based_actor::add_backlink(other);
  }

private:
  using ending = supervision_protocol::ending;

  static constexpr std::size_t most_names_reported = 64;

  struct child_record {
    /// Null while the child has no actor, also before its spawn has been answered.
    caf::actor actor;
    /// Incremented when the child ends, so that late responses about an earlier incarnation are ignored.
    std::uint64_t incarnation = 0;
    bool must_stop = false;
    std::uint32_t starts = 0;
    std::string cause;
    std::uint64_t note_id = 0;
  };

  void note_heard() {
    const std::lock_guard held(hearing_mutex_);
    is_heard_ = true;
    runtime_.unheard.on_heard(id());
  }

  void advance() {
    const instant next = protocol_.advance(clock().now());
    if (next >= alarm_) return;
    alarm_ = next;
    scheduled_send(this, next, caf::tick_atom::value);
  }

  void start(std::size_t index) override {
    child_record& child = children_[index];
    const detail::child& wanted = plan_.children[index];
    if (child.starts++ > 0) runtime_.port.note_restart(name_of(index), child.starts - 1, child.cause);
    request(runtime_.spawn_service, caf::infinite, spawn_order{wanted.where, wanted.what, this})
        .then(
            [this, index, incarnation = child.incarnation](const caf::actor& made, bool is_event_based) {
              if (children_[index].incarnation != incarnation) return destroy(made);
              on_spawned(index, made, is_event_based);
            },
            [this, index, incarnation = child.incarnation](caf::error& problem) {
              if (children_[index].incarnation == incarnation) on_ended(index, problem);
            });
  }

  void on_spawned(std::size_t index, const caf::actor& made, bool is_event_based) {
    child_record& child = children_[index];
    child.actor = made;
    indices_.emplace(made.address(), index);
    monitor(made);
    show(index, "running");
    if (child.must_stop) return stop(index);
    if (const std::string& name = plan_.children[index].name; !name.empty()) detail::give_name(name, made);

    const auto on_started = [this, index, incarnation = child.incarnation] {
      if (children_[index].incarnation != incarnation) return;
      protocol_.on_started(index);
      advance();
    };
    const auto await_down = [](caf::error&) {};
    if (!protocol_.starts_in_order()) return on_started();
    if (is_supervisor(index)) {
      request(made, caf::infinite, ready_atom::value).then(on_started, await_down);
    } else if (is_event_based) {
      // CAF answers this for any such actor, once its function or `make_behavior` has returned.
      request(made, caf::infinite, caf::sys_atom::value, caf::get_atom::value, "info")
          .then([on_started](caf::ok_atom, std::string&, caf::strong_actor_ptr&,
                             std::string&) { on_started(); },
                await_down);
    } else {
      on_started();
    }
  }

  void on_ended(std::size_t index, const caf::error& reason) {
    const bool was_stopped = children_[index].must_stop;
    record_end(index, was_stopped && is_orderly(reason) ? "stopped by its supervisor"
                      : reason                          ? describe(reason)
                                                        : "it ended");
    protocol_.on_ended(index, is_orderly(reason) ? ending::normal : ending::abnormal, clock().now(),
                       lost_process(reason));
    const bool is_done = protocol_.status_of(index) == supervision_protocol::child_status::done;
    show(index, !is_done ? "restarting" : is_orderly(reason) ? "finished" : "failed");
    advance();
  }

  void record_end(std::size_t index, std::string cause) {
    child_record& child = children_[index];
    child.actor = nullptr;
    child.must_stop = false;
    child.cause = std::move(cause);
    ++child.incarnation;
  }

  void stop(std::size_t index) override {
    children_[index].must_stop = true;
    send_exit(children_[index].actor, caf::exit_reason::user_shutdown);
  }

  void kill(std::size_t index) override {
    if (const caf::actor& actor = children_[index].actor) {
      indices_.erase(actor.address());
      destroy(actor);
    }
    record_end(index, "it was killed, as it did not stop in time");
    show(index, "failed");
  }

  void destroy(const caf::actor& actor) {
    send_exit(actor, caf::exit_reason::kill);
    send(runtime_.spawn_service, end_process_atom::value, actor);
  }

  void ping_host_of(process_id lost) override {
    const auto ping = [this](process_id process) {
      send(runtime_.router.handle_of({process, spawn_service_id}), caf::ping_atom::value);
    };
    const process_id self = process_of(node());
    if (node_of(lost) == node_of(self)) return ping(self);
    std::set<process_id> on_same_host;
    for (const auto& [child, index] : indices_) {
      const process_id process = process_of(child.node());
      if (node_of(process) == node_of(lost) && process != lost) on_same_host.insert(process);
    }
    std::ranges::for_each(on_same_host, ping);
  }

  void announce_ready() override {
    is_ready_ = true;
    if (ready_.pending()) ready_.deliver(caf::unit);
  }

  void finish(std::optional<std::size_t> culprit) override {
    if (culprit) {
      const std::string cause = fmt::format(
          "the supervisor {} gave up after {} restarts in {} ms; the last to end was {}: {}", plan_.name,
          plan_.rules.max_restarts, plan_.rules.period.count(), name_of(*culprit), children_[*culprit].cause);
      fmt::print(stderr, "troupe: {}\n", os::printable(cause));
      reason_ = make_error(actor_error::restart_limit, cause);
      report_giving_up(cause);
    }
    if (ready_.pending()) ready_.deliver(reason_);
    quit(reason_);
  }

  void report_giving_up(const std::string& cause) {
    runtime_.port.note_giving_up(plan_.name, cause);
    std::vector<std::string> names;
    for (const detail::child& child : plan_.children) {
      if (!child.name.empty() && names.size() < most_names_reported) names.push_back(child.name);
    }
    runtime_.tree.show_lost_names(plan_.name, std::move(names));
    const std::lock_guard held(hearing_mutex_);
    has_given_up_ = true;
    if (!is_heard_) runtime_.unheard.add(id(), plan_.name);
  }

  [[nodiscard]] bool is_supervisor(std::size_t index) const {
    return plan_.children[index].what.key == supervisor_code::key;
  }

  [[nodiscard]] std::string name_of(std::size_t index) const {
    const detail::child& child = plan_.children[index];
    return !child.name.empty()    ? child.name
           : is_supervisor(index) ? "supervisor"
                                  : look_up(child.what.key).name;
  }

  void show(std::size_t index, const char* state) {
    child_record& child = children_[index];
    if (child.note_id == 0) child.note_id = system().next_actor_id();
    const bool is_here = child.actor && child.actor.node() == node(), is_away = child.actor && !is_here;
    runtime_.tree.show(id(), index + 1,
                       {.id = is_here ? child.actor.id() : child.note_id,
                        .parent = id(),
                        .kind = is_supervisor(index) ? "supervisor" : "actor",
                        .name = name_of(index),
                        .state = state,
                        .detail = is_away ? "in" : "",
                        .other = is_away ? process_of(child.actor.node()) : process_id{},
                        .restarts = child.starts - 1,
                        .cause = child.cause});
  }

  actor_runtime& runtime_ = actor_runtime::get();
  detail::plan_access plan_;
  std::vector<child_record> children_;
  std::unordered_map<caf::actor_addr, std::size_t> indices_;
  supervision_protocol protocol_;
  instant alarm_ = instant::max();
  caf::error reason_;
  caf::response_promise ready_;
  bool is_ready_ = false;
  /// Any thread may attach a monitor or a link, also after the end.
  std::mutex hearing_mutex_;
  bool is_heard_ = true, has_given_up_ = false;
};

detail::recipe recipe_of(const std::string& name, const supervision& plan) {
  return detail::recipe_for<supervisor_code>(detail::plan_access(name, plan));
}

}  // namespace
}  // namespace troupe::native

namespace troupe {

void supervision::refuse_name(const std::string& name) {
  throw std::invalid_argument(fmt::format("the supervisor has a child named '{}' already", name));
}

child_rules& supervision::append(const std::string& name, const place& where, detail::recipe what) {
  native::check_place(where);
  return children_.emplace_back(detail::child{{}, name, where, std::move(what)});
}

child_rules& supervision::add(const std::string& name, const place& where, const supervision& nested) {
  detail::recipe what = native::recipe_of(name, nested);
  child_rules& rules = append(name, where, std::move(what));
  rules.shutdown_timeout = std::chrono::milliseconds::max();
  return rules;
}

caf::actor supervise(const std::string& name, const supervision& plan) {
  native::actor_runtime& runtime = native::actor_runtime::get();
  caf::actor supervisor = detail::spawn(here(), native::recipe_of(name, plan));
  runtime.add_root(supervisor);
  try {
    runtime.ask(
        supervisor, [] {}, native::ready_atom::value);
  } catch (const failure&) {
    throw failure(runtime.await_end(supervisor));
  }
  caf::actor_cast<native::supervisor_actor*>(supervisor)->release_to_program();
  return supervisor;
}

void stop(const caf::actor& actor) {
  if (!actor) return;
  caf::anon_send_exit(actor, caf::exit_reason::user_shutdown);
  native::actor_runtime::get().await_end(actor);
}

}  // namespace troupe
