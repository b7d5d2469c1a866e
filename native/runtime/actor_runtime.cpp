#include "native/runtime/actor_runtime.hpp"

#include <mpi.h>
#include <caf/send.hpp>
#include <troupe/actors/supervision.hpp>

#include <iostream>

#include "native/services/spawn_service.hpp"
#include "protocol/wire/dispatch.hpp"

/// CAF lets only a class of this name set a system's node id, and this version of it defines none.
class caf::net::middleman {
public:
  static void name(actor_system& system, node_id node) { system.node_ = std::move(node); }
};

namespace troupe::native {
namespace {

using namespace std::chrono_literals;

/// How long actors get to work through their mailboxes to the message that kills them.
constexpr auto drain_time = 1s;

std::atomic<actor_runtime*> the_runtime = nullptr;

struct end_observer final : silent_observer {
  void actor_exited(const caf::error& reason, caf::execution_unit* /*context*/) override {
    end.set_value(reason);
  }

  std::promise<caf::error> end;
};

/// The program keeps what it may still read: its options and its other arguments.
caf::actor_system_config take_config(caf::actor_system_config& given, process_id self) {
  caf::actor_system_config config(std::move(given));
  given.content = config.content;  // NOLINT(bugprone-use-after-move)
  given.remainder = config.remainder;

  config.module_factories.emplace_back([self](caf::actor_system& system) {
    caf::net::middleman::name(system, node_of_process(self));
    return new scheduler(system);
  });
  config.add_error_category(caf::atom("troupe"),
                            [](std::uint8_t code, caf::atom_value category, const caf::message& context) {
                              return describe({code, category, context});
                            });
  return config;
}

}  // namespace

actor_runtime& actor_runtime::get() {
  if (actor_runtime* const only = the_runtime) return *only;
  throw std::logic_error("the program has not made its troupe::actor_system");
}

actor_runtime& actor_runtime::open(caf::actor_system_config& config, bool is_actor_process) {
  if (the_runtime != nullptr) throw std::logic_error("a process can make only one troupe::actor_system");
  actor_port* const port = PMPIX_Troupe_open_port(TROUPE_VERSION);
  if (port == nullptr) throw std::runtime_error("libtroupe_actors and libmpi_abi are of different versions");
  auto* const made = new actor_runtime(*port, config);
  made->spawn_service = start_spawn_service(*made, is_actor_process);
  made->name_registry = start_name_registry(*made);
  made->request_waiter = start_request_waiter(*made);
  the_runtime = made;
  made->threads.begin(*made);
  return *made;
}

actor_runtime::actor_runtime(actor_port& opened, caf::actor_system_config& given)
    : port(opened),
      config(take_config(given, port.self())),
      system(config),
      threads(static_cast<scheduler&>(system.scheduler())),
      ranks(port),
      router(system, port, ranks, threads.clock()),
      tree(port, threads.clock()) {
  router.on_heard = [this](caf::actor_id supervisor) { unheard.on_heard(supervisor); };
}

void actor_runtime::handle_events(scheduler::instant until) {
  port.wait(until, events_);
  for (actor_port::event& next : events_) {
    std::visit(
        protocol::handlers{
            [&](actor_port::actor_message& mail) { router.receive(mail.sender, mail.bytes); },
            [&](actor_port::down& notice) { router.on_down(notice); },
            [&](actor_port::launch_result& result) { caf::anon_send(spawn_service, std::move(result)); },
            [&](actor_port::request_done& result) { caf::anon_send(request_waiter, result); },
            [&](actor_port::agreement_result& result) {
              const std::lock_guard held(mutex_);
              agreed_ = {~result.flag, result.is_complete};
              changed_.notify_all();
            }},
        next);
  }
  events_.clear();
}

// Waits on a condition variable. In the progress engine, this thread would be woken by every message for the
// actors.
actor_runtime::decision actor_runtime::agree(vote own) {
  port.agree(~own);
  std::unique_lock held(mutex_);
  changed_.wait(held, [&] { return agreed_.has_value(); });
  return std::exchange(agreed_, std::nullopt).value_or(decision{});
}

void actor_runtime::deliver_output() {
  std::cout.flush();
  port.await_output_delivery();
}

caf::error actor_runtime::await_end(const caf::actor& actor) {
  auto observer = std::make_unique<end_observer>();
  auto end = observer->end.get_future();
  actor->attach(std::move(observer));
  if (is_over_) return caf::exit_reason::kill;
  threads.before_blocking();
  return end.get();
}

void actor_runtime::add_root(const caf::actor& supervisor) {
  const std::lock_guard held(mutex_);
  if (roots_.size() == roots_.capacity()) {
    std::erase_if(roots_, [](const caf::actor_addr& root) { return !caf::actor_cast<caf::actor>(root); });
    roots_.reserve(2 * roots_.size());
  }
  roots_.push_back(supervisor.address());
}

void actor_runtime::stop_roots() {
  std::unique_lock held(mutex_);
  auto roots = std::exchange(roots_, {});
  held.unlock();
  for (; !roots.empty(); roots.pop_back()) stop(caf::actor_cast<caf::actor>(roots.back()));
}

void actor_runtime::close() {
  if (is_closing_.exchange(true)) return;
  // A rank that dies after its vote does not fail the job, so its output must be delivered first.
  deliver_output();
  // Other ranks may be in `lead`. Keep voting, without running the body, until they have left it.
  decision all = agree(is_leading ? body_returned : 0);
  while ((all.votes & in_lead) != 0) all = agree();
  // Every rank's own work is done, so no further death can spoil it.
  port.report_all(has_led && all.is_complete);
  stop_roots();
  agree();
  end_actors(std::nullopt);
}

void actor_runtime::abandon() {
  is_closing_ = true;
  router.close();
  is_over_ = true;
  threads.shut_down(0ms, drain_time);
}

bool actor_runtime::end_actors(std::optional<std::chrono::milliseconds> timeout) {
  for (const auto& actor : router.published())
    caf::anon_send_exit(caf::actor_cast<caf::actor>(actor), caf::exit_reason::kill);
  ask(
      spawn_service, [] {}, caf::close_atom::value);
  ask(
      name_registry, [] {}, caf::close_atom::value);
  router.close();
  is_over_ = true;
  const bool is_quiet = threads.shut_down(drain_time, timeout);
  unheard.fail_exit();
  return is_quiet;
}

void actor_runtime::stop_actor_process() {
  const std::lock_guard held(mutex_);
  must_exit_ = true;
  changed_.notify_all();
}

void actor_runtime::run_as_actor_process() {
  is_closing_ = true;
  {
    std::unique_lock held(mutex_);
    changed_.wait(held, [&] { return must_exit_; });
  }
  stop_roots();
  const bool is_quiet = end_actors(0ms);
  MPI_Finalize();
  if (is_quiet) std::exit(EXIT_SUCCESS);
  // A handler never returned, and may be using what `exit` would destroy.
  std::fflush(nullptr);
  std::_Exit(unheard.exit_status());
}

bool is_orderly(const caf::error& reason) {
  return !reason || reason == caf::exit_reason::normal || reason == caf::exit_reason::user_shutdown;
}

}  // namespace troupe::native
