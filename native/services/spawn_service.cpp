#include "native/services/spawn_service.hpp"

#include <fmt/core.h>
#include <caf/send.hpp>
#include <troupe/actors/restart_rules.hpp>

#include <filesystem>
#include <fstream>

#include "native/remote/function_registry.hpp"
#include "native/runtime/actor_runtime.hpp"
#include "os/text.hpp"

namespace troupe::native {
namespace {

using ranks_atom = caf::atom_constant<caf::atom("ranks")>;
using shutdown_atom = caf::atom_constant<caf::atom("shutdown")>;

/// This program, with the arguments that it was given.
std::vector<std::string> own_command() {
  std::vector<std::string> words;
  std::ifstream line("/proc/self/cmdline");
  for (std::string word; std::getline(line, word, '\0');) words.push_back(word);
  words.at(0) = std::filesystem::read_symlink("/proc/self/exe");
  return words;
}

class spawn_service final : public service_actor {
public:
  spawn_service(caf::actor_config& config, actor_runtime& runtime, bool is_actor_process)
      : service_actor(config, runtime) {
    if (is_actor_process)
      parent_ = runtime.router.handle_of({runtime.port.parents().at(0), process_sentinel_id});
  }

  caf::behavior make_behavior() override {
    set_down_handler([this](caf::down_msg& notice) { on_down(notice.source, notice.reason); });
    if (parent_) monitor(parent_);
    return {[this](spawn_order& order) {
              route({std::move(order), make_response_promise()});
            },
            [this](actor_port::launch_result& result) { on_launched(result); },
            [this](end_process_atom, const caf::actor& spawned) { end_process_of(spawned.address()); },
            [this](caf::close_atom) { close(); }, [](caf::ping_atom) { return caf::pong_atom::value; },
            // From the spawn services of other processes.
            [this](caf::spawn_atom, std::uint64_t key, std::string& arguments, const caf::actor& owner) {
              create({key, std::move(arguments)}, owner, make_response_promise());
            },
            [this](ranks_atom, const std::string& lists) { adopt_ranks(lists); },
            [this](shutdown_atom) { runtime_.stop_actor_process(); }};
  }

private:
  struct pending_spawn {
    spawn_order order;
    caf::response_promise answer;
  };

  caf::actor service_of(process_id process) { return runtime_.router.handle_of({process, spawn_service_id}); }

  // -- Choosing a process -----------------------------------------------------------------------------------

  void route(pending_spawn wanted) try {
    if (is_closing_) throw failure(make_error(actor_error::cannot_spawn, "the actor system is ending"));
    const std::optional<process_id> process = choose(wanted.order);
    if (!process) return start_process(wanted);
    auto& [where, what, owner] = wanted.order;
    wanted.answer.delegate(service_of(*process), caf::spawn_atom::value, what.key, std::move(what.arguments),
                           owner);
  } catch (...) {
    wanted.answer.deliver(thrown_by("spawn"));
  }

  /// Returns nothing if the actor needs a new process.
  std::optional<process_id> choose(const spawn_order& order) {
    using enum detail::place_kind;
    if (order.where.kind == here) return runtime_.port.self();
    if (order.where.kind == new_process) return std::nullopt;
    if (order.where.kind == rank) {
      const process_id process = runtime_.ranks.at(order.where.rank);
      if (!order.owner || !runtime_.port.has_ended(process)) return process;
    }
    return runtime_.ranks.next_other();
  }

  // -- The processes that this one starts -------------------------------------------------------------------

  void start_process(const pending_spawn& wanted) {
    actor_port::command command{own_command(), fmt::format("{}=1", actor_process_variable),
                                wanted.order.where.host};
    launches_.emplace(++last_launch_id_, wanted);
    runtime_.port.launch(last_launch_id_, std::move(command));
  }

  void on_launched(const actor_port::launch_result& result) {
    pending_spawn wanted = std::move(launches_.extract(result.launch_id).mapped());
    if (result.problem.empty()) return spawn_in_child(result.process, wanted);
    const std::string host = os::lower_case(std::exchange(wanted.order.where.host, ""));
    // Retry elsewhere only if the host is one of the job's. An unknown host is the user's mistake.
    if (wanted.order.owner && std::ranges::count(runtime_.port.host_names(), host, os::lower_case) > 0) {
      route(std::move(wanted));
    } else {
      wanted.answer.deliver(
          make_error(actor_error::cannot_spawn, "cannot start a process: " + result.problem));
    }
    finish_closing();
  }

  void spawn_in_child(process_id process, pending_spawn& wanted) {
    const caf::actor sentinel = runtime_.router.handle_of({process, process_sentinel_id}),
                     child_service = service_of(process);
    monitor(sentinel);
    by_process_.emplace(sentinel.address(), child_service);
    send(
        child_service, ranks_atom::value,
        rank_lists::pack_all(runtime_.ranks.ranks(), runtime_.ranks.world_number(), runtime_.port.retired()));
    if (is_closing_) send(child_service, shutdown_atom::value);
    auto& [where, what, owner] = wanted.order;
    request(child_service, caf::infinite, caf::spawn_atom::value, what.key, std::move(what.arguments), owner)
        .then(
            [this, child_service, answer = wanted.answer](const caf::actor& spawned,
                                                          bool is_event_based) mutable {
              monitor(spawned);
              by_actor_.emplace(spawned.address(), child_service);
              answer.deliver(spawned, is_event_based);
            },
            [this, child_service, answer = wanted.answer](caf::error& problem) mutable {
              send(child_service, shutdown_atom::value);
              answer.deliver(std::move(problem));
            });
  }

  // The parent decides when an actor process ends, so that the process stays until its actor's exit reason
  // has arrived.
  void end_process_of(const caf::actor_addr& spawned) {
    if (const auto entry = by_actor_.extract(spawned)) send(entry.mapped(), shutdown_atom::value);
  }

  void close() {
    is_closing_ = true;
    closed_ = make_response_promise();
    for (const auto& [sentinel, child_service] : by_process_) send(child_service, shutdown_atom::value);
    finish_closing();
  }

  void finish_closing() {
    if (closed_.pending() && by_process_.empty() && launches_.empty()) closed_.deliver(caf::unit);
  }

  // -- The actors that this process holds -------------------------------------------------------------------

  void adopt_ranks(const std::string& lists) {
    reader in(runtime_.router.context(), lists);
    auto [ranks, world_number, retired] = rank_lists::unpack_all(in);
    runtime_.ranks.adopt(std::move(ranks), world_number);
    runtime_.port.note_retired(retired);
  }

  void create(const detail::recipe& what, const caf::actor& owner, caf::response_promise answer) try {
    const registered_code& code = look_up(what.key);
    reader arguments(runtime_.router.context(), what.arguments);
    const caf::actor made = code.make(system(), arguments);
    runtime_.router.publish(caf::actor_cast<caf::strong_actor_ptr>(made));
    track(made, code.name, owner);
    answer.deliver(made, !made->getf(is_blocking_flag));
  } catch (...) {
    answer.deliver(thrown_by("the actor's constructor"));
  }

  void track(const caf::actor& made, const std::string& name, const caf::actor& owner) {
    monitor(made);
    owners_.emplace(made.address(), owner.address());
    if (parent_ && !main_actor_) main_actor_ = made;
    // A local owner shows its actors in the tree itself.
    if (!owner || owner.node() != node()) {
      runtime_.tree.show_default({.id = made.id(),
                                  .kind = "actor",
                                  .name = name,
                                  .state = "running",
                                  .detail = owner ? "for" : "",
                                  .other = owner ? process_of(owner.node()) : process_id{}});
    }
    if (!owner) return;
    const auto [owned, is_new] = owned_.try_emplace(owner.address());
    if (is_new) monitor(owner);
    owned->second.emplace(made.id(), made);
  }

  void on_down(const caf::actor_addr& source, const caf::error& reason) {
    end_process_of(source);
    if (by_process_.erase(source) > 0) {
      runtime_.router.report(process_of(source.node()));
      finish_closing();
    }
    if (const auto orphans = owned_.extract(source)) {
      for (const auto& [id, orphan] : orphans.mapped()) send_exit(orphan, caf::exit_reason::user_shutdown);
    }
    if (const auto entry = owners_.extract(source)) {
      runtime_.tree.on_end(source.id(), is_orderly(reason) || entry.mapped() ? "" : describe(reason));
      if (const auto owned = entry.mapped() ? owned_.find(entry.mapped()) : owned_.end();
          owned != owned_.end())
        owned->second.erase(source.id());
    }
    if (parent_ && source == parent_) on_orphaned();
  }

  void on_orphaned() {
    if (!main_actor_) return runtime_.stop_actor_process();
    send_exit(main_actor_, caf::exit_reason::user_shutdown);
    main_actor_->attach_functor([&runtime = runtime_] { runtime.stop_actor_process(); });
    delayed_send(this, child_rules{}.shutdown_timeout, shutdown_atom::value);
  }

  /// The ranks, the number of their world, and the retired processes.
  using rank_lists = detail::signature<std::vector<process_id>, std::int32_t, std::vector<process_id>>;

  std::uint64_t last_launch_id_ = 0;
  std::unordered_map<std::uint64_t, pending_spawn> launches_;
  /// The spawn service of each process that this one has started, by the process's sentinel and by its actor.
  std::unordered_map<caf::actor_addr, caf::actor> by_process_, by_actor_;
  /// The owner of each actor that this service has spawned. It may be null.
  std::unordered_map<caf::actor_addr, caf::actor_addr> owners_;
  std::unordered_map<caf::actor_addr, std::unordered_map<caf::actor_id, caf::actor>> owned_;
  /// Set only in an actor process.
  caf::actor parent_, main_actor_;
  bool is_closing_ = false;
  caf::response_promise closed_;
};

}  // namespace

void check_place(const place& where) {
  if (where.kind == detail::place_kind::rank) static_cast<void>(actor_runtime::get().ranks.at(where.rank));
}

caf::actor start_spawn_service(actor_runtime& runtime, bool is_actor_process) {
  return start_service<spawn_service>(runtime, spawn_service_id, is_actor_process);
}

}  // namespace troupe::native

namespace troupe {

caf::actor detail::spawn(const place& where, recipe what) {
  native::actor_runtime& runtime = native::actor_runtime::get();
  native::check_place(where);
  caf::actor made;
  runtime.ask(
      runtime.spawn_service, [&](caf::actor& actor, bool /*is_event_based*/) { made = std::move(actor); },
      native::spawn_order{where, std::move(what)});
  return made;
}

void detail::catch_exceptions(const caf::actor& actor, std::uint64_t key) {
  auto* const event_based = dynamic_cast<caf::scheduled_actor*>(caf::actor_cast<caf::abstract_actor*>(actor));
  if (event_based == nullptr) return;
  event_based->set_exception_handler([key](std::exception_ptr& thrown) {
    const std::string& name = native::look_up(key).name;
    try {
      std::rethrow_exception(thrown);
    } catch (...) {
      caf::error reason = native::thrown_by(name);
      fmt::print(stderr, "troupe: the actor {} has failed: {}\n", name, os::printable(describe(reason)));
      return reason;
    }
  });
  // A lazily initialized actor starts with its first message. This one is harmless, since an actor ignores a
  // timeout that it never set.
  caf::anon_send(actor, caf::timeout_msg{caf::receive_atom::value, 0});
}

}  // namespace troupe
