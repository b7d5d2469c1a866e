// The process's one CAF system, and all that connects it to the job. It is never destroyed, so handles may
// outlive the program's `actor_system`.
#pragma once

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scoped_actor.hpp>
#include <troupe/actors/errors.hpp>

#include <future>

#include "native/remote/remote_router.hpp"
#include "native/runtime/scheduler.hpp"
#include "native/runtime/unheard_failures.hpp"
#include "native/services/tree_publisher.hpp"

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actor_port::launch_result)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::actor_port::request_done)

namespace troupe::native {

/// Set in an *actor process*: one that was started only to hold an actor, as by `in_new_process`.
inline constexpr const char* actor_process_variable = "TROUPE_HOLDS_ACTOR";

class actor_runtime final : private scheduler::event_source {
public:
  /// Throws unless the program has an `actor_system`.
  static actor_runtime& get();
  static actor_runtime& open(caf::actor_system_config& config, bool is_actor_process);

  using vote = std::uint32_t;
  static constexpr vote in_lead = 1, body_returned = 2, body_threw = 4;
  struct decision {
    vote votes;        ///< the OR of all
    bool is_complete;  ///< whether each rank that came out of `lead` has voted
  };

  /// An agreement among the ranks. Blocks until every live rank has called it.
  decision agree(vote own = 0);
  /// Blocks until mpiexec has written what this rank has printed.
  void deliver_output();
  /// Ends all actors, together with the other ranks. The second time it does nothing.
  void close();
  /// Stops running actors here, without waiting for any other process.
  void abandon();
  [[nodiscard]] bool is_closing() const { return is_closing_; }
  /// In an actor process, takes the place of the rest of `main`. Exits after `stop_actor_process`.
  [[noreturn]] void run_as_actor_process();
  void stop_actor_process();

  /// Registers a top-level supervisor. `close` stops these before other actors, the latest first.
  void add_root(const caf::actor& supervisor);

  /// Makes a request and blocks for the answer, on any thread. An error is thrown as a `failure`.
  template <class OnAnswer, class... Values>
  void ask(const caf::actor& whom, OnAnswer on_answer, Values&&... values) {
    if (is_over_) throw std::logic_error("the troupe::actor_system has ended");
    const caf::scoped_actor self(system, true);
    auto answer = self->request(whom, caf::infinite, std::forward<Values>(values)...);
    threads.before_blocking();
    caf::error problem;
    answer.receive(on_answer, [&](caf::error& reason) { problem = std::move(reason); });
    if (problem) throw failure(problem);
  }
  /// Blocks until the actor has ended, and gives its reason.
  caf::error await_end(const caf::actor& actor);

  actor_port& port;
  /// Not the program's object: CAF's threads read it as they end, which can be after `main` has returned.
  caf::actor_system_config config;
  caf::actor_system system;
  scheduler& threads;
  rank_table ranks;
  remote_router router;
  tree_publisher tree;
  unheard_failures unheard;
  caf::actor spawn_service, name_registry, request_waiter;
  /// Whether this rank has called `lead`, and whether it is running the body.
  std::atomic<bool> has_led = false, is_leading = false;

private:
  actor_runtime(actor_port& opened, caf::actor_system_config& given);

  void handle_events(scheduler::instant until) override;
  void interrupt() override { port.interrupt(); }
  void stop_roots();
  bool end_actors(std::optional<std::chrono::milliseconds> timeout);

  std::vector<actor_port::event> events_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<decision> agreed_;
  std::vector<caf::actor_addr> roots_;
  bool must_exit_ = false;
  std::atomic<bool> is_closing_ = false, is_over_ = false;
};

/// An actor of the library's own. It ignores exit messages and errors, which would end an ordinary actor.
class service_actor : public caf::event_based_actor {
public:
  service_actor(caf::actor_config& config, actor_runtime& runtime)
      : event_based_actor(config), runtime_(runtime) {
    set_exit_handler([](caf::exit_msg&) {});
    set_error_handler([](caf::error&) {});
    set_default_handler(caf::drop);
  }

protected:
  actor_runtime& runtime_;
};

template <class Service, class... Arguments>
caf::actor start_service(actor_runtime& runtime, caf::actor_id id, Arguments... arguments) {
  caf::actor_config config(runtime.system.dummy_execution_unit());
  auto made = caf::make_actor<Service, caf::actor>(id, runtime.system.node(), &runtime.system, config,
                                                   runtime, arguments...);
  runtime.router.publish(caf::actor_cast<caf::strong_actor_ptr>(made));
  caf::actor_cast<Service*>(made)->launch(config.host, false, true);
  return made;
}

caf::actor start_spawn_service(actor_runtime& runtime, bool is_actor_process);
caf::actor start_name_registry(actor_runtime& runtime);
caf::actor start_request_waiter(actor_runtime& runtime);

/// Whether the exit reason is a normal end or a requested shutdown.
bool is_orderly(const caf::error& reason);

}  // namespace troupe::native
