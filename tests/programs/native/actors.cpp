// The native API: spawning, messages, links, monitors and names across processes.
#include <limits>
#include <optional>

#include "actor_scenario.hpp"

namespace {

using adder = caf::typed_actor<caf::replies_to<int>::with<int>>;

adder::behavior_type add_to(int amount) {
  return {[amount](int value) { return value + amount; }};
}

struct greeter : caf::event_based_actor {
  greeter(caf::actor_config& config, std::string word) : event_based_actor(config), word(std::move(word)) {}
  caf::behavior make_behavior() override {
    return {[this](const std::string& name) { return word + name; }};
  }
  std::string word;
};

void report_and_end(caf::blocking_actor* self, const caf::actor& listener) {
  self->send(listener, own_pid());
}

void end_at_once(caf::event_based_actor* self, bool well) {
  if (!well) self->quit(caf::sec::bad_function_call);
}

/// Never answers, but says that it was asked.
caf::behavior black_hole(caf::event_based_actor* self, const caf::actor& listener) {
  return {[self, listener](int /*question*/) {
    self->send(listener, own_pid());
    return self->make_response_promise();
  }};
}

caf::behavior pass_on(caf::event_based_actor* self, const caf::actor& next) {
  return {[self, next](int question) { return self->delegate(next, question); }};
}

caf::behavior measure() {
  return {[](const std::string& text) { return static_cast<int>(text.size()); }};
}

/// Its message is too long to arrive before its death.
caf::behavior pass_on_and_die(caf::event_based_actor* self, const caf::actor& next) {
  return {[self, next](int length) {
    self->delegate(next, std::string(length, 'x'));
    raise(SIGKILL);
  }};
}

/// Passes on each exit message that it gets.
caf::behavior exit_forwarder(caf::event_based_actor* self, const caf::actor& listener) {
  self->set_exit_handler(
      [self, listener](caf::exit_msg& notice) { self->send(listener, "exit: " + describe(notice.reason)); });
  return {[](get_atom) { return own_pid(); },
          [self, listener](tick_atom) { self->send(listener, "no more"); }};
}

caf::behavior linked_test_actor(caf::event_based_actor* self, const caf::actor& other, bool stays_linked) {
  self->link_to(other);
  if (!stays_linked) self->unlink_from(other);
  return test_actor(self);
}

struct point {
  int x = 0;
};
template <class Inspector>
typename Inspector::result_type inspect(Inspector& visit, point& value) {
  return visit(value.x);
}
struct stranger {};
struct wrapper {
  caf::message content;
};
template <class Inspector>
typename Inspector::result_type inspect(Inspector& visit, wrapper& value) {
  return visit(value.content);
}

caf::behavior answer_strangely() {
  return {[](get_atom) { return stranger{}; }};
}

void send_strangely(caf::event_based_actor* self, const caf::actor& other) {
  self->send(other, stranger{});
  self->become([](get_atom) {});
}

}  // namespace

// -- Spawning and messages ----------------------------------------------------------------------------------

SCENARIO(actors_of_every_kind_start_at_every_place, .ranks = 3, .bare = true, .networked = true) {
  troupe::actor_system actors;
  const client self{actors};
  std::vector<int> pids(3);
  const int pid = own_pid();
  OK(MPI_Allgather(&pid, 1, MPI_INT, pids.data(), 1, MPI_INT, WORLD));
  for (int other = 0; other < 3; ++other)
    EQUAL(self.pid_of(troupe::spawn<test_actor>(on_rank(other))), pids[other]);
  EQUAL(self.pid_of(troupe::spawn<test_actor>(here())), pid);
  for (const int step : {1, 2, 1})
    EQUAL(self.pid_of(troupe::spawn<test_actor>(troupe::elsewhere())), pids[(actors.rank() + step) % 3]);
  EQUAL(std::ranges::count(pids, self.pid_of(troupe::spawn<test_actor>(in_new_process()))), 0);

  const auto next = on_rank((actors.rank() + 1) % 3);
  const adder typed = troupe::spawn<add_to>(next, 5);
  EQUAL(self.ask<int>(caf::actor_cast<caf::actor>(typed), 2), 7);
  CHECK(self.ask<std::string>(troupe::spawn<greeter>(next, "hello, "), "you") == "hello, you");
  troupe::spawn<report_and_end>(next, caf::actor{self});
  EQUAL(self.next<int>(), pids[(actors.rank() + 1) % 3]);

  CHECK(says(failure_of([] { troupe::spawn<test_actor>(on_rank(3)); }), "no rank 3"));
  const caf::error nowhere = failure_of([] { troupe::spawn<test_actor>(in_new_process("no-such-host")); });
  CHECK(nowhere == actor_error::cannot_spawn && says(nowhere, "no-such-host"));
}

SCENARIO(values_arrive_bit_for_bit_and_in_order, .ranks = 2, .bare = true, .networked = true) {
  caf::actor_system_config config;
  config.add_message_type<point>("point").add_message_type<std::vector<double>>("doubles");
  troupe::actor_system actors{config};
  const client self{actors};
  const caf::actor echo = troupe::spawn<test_actor>(troupe::elsewhere());
  using limits = std::numeric_limits<double>;
  std::vector<double> odd{limits::infinity(), -limits::infinity(), limits::quiet_NaN(), -0.0,
                          limits::denorm_min()};
  odd.resize(300'000, 0.1);
  const auto back = self.ask<std::vector<double>>(echo, put_atom::value, caf::make_message(odd));
  CHECK(back.size() == odd.size() && std::memcmp(back.data(), odd.data(), odd.size() * sizeof(double)) == 0);
  EQUAL(self.ask<point>(echo, put_atom::value, caf::make_message(point{4})).x, 4);
  CHECK(self.ask<caf::actor>(echo, put_atom::value, caf::make_message(echo)) == echo);

  constexpr std::size_t count = 400;
  const auto text = [](std::size_t index) {
    return std::string(index * index % 40'000, static_cast<char>(index));
  };
  for (std::size_t index = 0; index < count; ++index)
    self->send(echo, put_atom::value, caf::make_message(text(index)));
  for (std::size_t index = 0; index < count; ++index) CHECK(self.next<std::string>() == text(index));
}

// CAF's threads read the config as they end, which can be after the program's actor_system has gone.
SCENARIO(the_system_does_not_refer_to_the_programs_config, .ranks = 2, .bare = true) {
  std::optional<caf::actor_system_config> config(std::in_place);
  config->add_message_type<point>("point");
  caf::put(config->content, "program.steps", 7);
  config->remainder = {"input"};
  troupe::actor_system actors{*config};
  EQUAL(caf::get_or(*config, "program.steps", 0), 7);
  EQUAL(config->remainder.size(), 1);

  config.emplace();
  EQUAL(caf::get_or(actors->config(), "program.steps", 0), 7);
  const client self{actors};
  const caf::actor echo = troupe::spawn<test_actor>(troupe::elsewhere());
  EQUAL(self.ask<point>(echo, put_atom::value, caf::make_message(point{4})).x, 4);
}

SCENARIO(a_request_that_is_lost_while_it_is_delegated_fails, .ranks = 4, .deaths = 2, .bare = true) {
  troupe::actor_system actors;
  if (actors.rank() != 0) return;
  const client self{actors};
  constexpr int length = 64 << 20;
  for (const auto& [victim, last] : {std::pair(2, 0), std::pair(3, 1)}) {
    const caf::actor middle =
        troupe::spawn<pass_on_and_die>(on_rank(victim), troupe::spawn<measure>(on_rank(last)));
    self->request(middle, caf::infinite, length)
        .receive([&](int answer) { EQUAL(answer, length); },
                 [](const caf::error& problem) { CHECK(problem == caf::sec::request_receiver_down); });
  }
}

SCENARIO(a_handle_that_comes_after_its_actors_end_never_looks_alive, .ranks = 3, .deaths = 1, .bare = true) {
  troupe::actor_system actors;
  if (actors.rank() != 0) return;
  const client self{actors};
  const caf::actor echo = troupe::spawn<test_actor>(on_rank(1));
  const caf::actor quitter = troupe::spawn<test_actor>(on_rank(2)),
                   victim = troupe::spawn<test_actor>(on_rank(2));
  const auto has_ended_on_return = [&](const caf::actor& handle) {
    const auto back = self.ask<caf::actor>(echo, put_atom::value, caf::make_message(handle));
    return back->getf(caf::abstract_actor::is_terminated_flag);
  };
  CHECK(!has_ended_on_return(quitter));
  // While its process is stopped, only this one's memory can tell.
  const int pid = self.pid_of(victim) & ((1 << pid_bits) - 1);
  troupe::stop(quitter);
  OK(kill(pid, SIGSTOP));
  CHECK(has_ended_on_return(quitter));
  OK(kill(pid, SIGKILL));
  CHECK(self.end_of(victim) == caf::exit_reason::remote_link_unreachable);
  CHECK(has_ended_on_return(victim));
}

SCENARIO(a_type_that_was_not_registered_is_named, .ranks = 2, .bare = true) {
  caf::actor_system_config config;
  if (std::getenv("TROUPE_RANK") == std::string("0")) config.add_message_type<point>("point");
  config.add_message_type<wrapper>("wrapper");
  troupe::actor_system actors{config};
  if (actors.rank() != 0) return;
  const client self{actors};
  const caf::actor echo = troupe::spawn<test_actor>(on_rank(1));
  const auto names = [](const caf::error& problem, const char* type) {
    return problem == actor_error::unregistered_type && says(problem, type);
  };
  CHECK(names(self.refusal(echo, caf::infinite, stranger{}), "::stranger is not registered"));
  CHECK(
      names(self.refusal(echo, caf::infinite, put_atom::value, caf::make_message(stranger{})), "::stranger"));
  CHECK(names(self.refusal(echo, caf::infinite, point{}), "point is not registered"));
  CHECK(names(self.refusal(echo, caf::infinite, wrapper{caf::make_message(point{})}),
              "point is not registered"));
  CHECK(names(self.refusal(echo, caf::infinite, wrapper{caf::make_message(stranger{})}, 1),
              "inside another value"));
  CHECK(names(self.refusal(troupe::spawn<answer_strangely>(on_rank(1)), caf::infinite, get_atom::value),
              "::stranger"));
  CHECK(names(self.end_of(troupe::spawn<send_strangely>(here(), echo)), "::stranger"));
  CHECK(self.pid_of(echo) != own_pid());
}

// -- Ends ---------------------------------------------------------------------------------------------------

SCENARIO(a_monitor_gets_the_reason_however_early_the_end, .ranks = 2, .bare = true, .networked = true) {
  troupe::actor_system actors;
  if (actors.rank() != 0) return;
  const client self{actors};
  for (const troupe::place& where : {here(), on_rank(1), in_new_process()}) {
    CHECK(!self.end_of(troupe::spawn<end_at_once>(where, true)));
    CHECK(self.end_of(troupe::spawn<end_at_once>(where, false)) == caf::sec::bad_function_call);
    const caf::actor thrower = troupe::spawn<test_actor>(where);
    CHECK(says(self.refusal(thrower, caf::infinite, throw_atom::value), "test_actor threw: as ordered"));
    CHECK(self.end_of(thrower) == actor_error::exception);
    CHECK(self.refusal(thrower, caf::infinite, get_atom::value) == caf::sec::request_receiver_down);
  }
}

SCENARIO(a_lost_process_fails_its_requests_and_monitors, .ranks = 3, .deaths = 1, .bare = true,
         .networked = true) {
  troupe::actor_system actors;
  if (actors.rank() != 0) return;
  const client self{actors}, listener{actors};
  const caf::actor hole = troupe::spawn<black_hole>(on_rank(1), caf::actor{listener});
  CHECK(self.refusal(hole, caf::duration(1ms), 0) == caf::sec::request_timeout);
  static_cast<void>(listener.next<int>());

  auto direct = self->request(hole, caf::infinite, 1);
  auto delegated = self->request(troupe::spawn<pass_on>(on_rank(2), hole), caf::infinite, 2);
  EQUAL(listener.next<int>(), listener.next<int>());
  self->send(troupe::spawn<test_actor>(on_rank(1)), die_atom::value);
  for (auto* request : {&direct, &delegated}) {
    request->receive([] { CHECK(false); },
                     [](caf::error& problem) {
                       CHECK(problem == caf::sec::request_receiver_down && says(problem, "rank 1 on "));
                     });
  }
  CHECK(self.end_of(hole) == caf::exit_reason::remote_link_unreachable);
  CHECK(says(self.refusal(hole, caf::infinite, 3), "was lost"));
  CHECK(says(failure_of([] { troupe::spawn<test_actor>(on_rank(1)); }), "was lost"));
  CHECK(says(self.end_of(troupe::rank_handle(1)), "was lost"));
}

SCENARIO(a_link_gives_one_exit_message_either_way, .ranks = 2, .bare = true, .networked = true) {
  troupe::actor_system actors;
  if (actors.rank() != 0) return;
  const client self{actors};
  const caf::actor survivor = troupe::spawn<exit_forwarder>(on_rank(1), caf::actor{self});
  const auto expect_exit = [&](const caf::actor& ending, const std::string& reason) {
    static_cast<void>(self.end_of(ending));
    if (!reason.empty()) CHECK(self.next<std::string>().find(reason) != std::string::npos);
    self->send(survivor, tick_atom::value);
    CHECK(self.next<std::string>() == "no more");
  };
  const auto order = make_error(caf::sec::runtime_error, "enough");
  for (const bool stays_linked : {true, false}) {
    const caf::actor quitter = troupe::spawn<linked_test_actor>(here(), survivor, stays_linked);
    self->send(quitter, quit_atom::value, order);
    expect_exit(quitter, stays_linked ? "exit: enough" : "");
  }
  const caf::actor victim = troupe::spawn<test_actor>(in_new_process());
  const caf::actor follower = troupe::spawn<linked_test_actor>(on_rank(1), victim, true);
  static_cast<void>(self.pid_of(follower));
  self->send(victim, die_atom::value);
  CHECK(says(self.end_of(follower), "was lost"));

  const caf::actor leader = troupe::spawn<linked_test_actor>(in_new_process(), survivor, true);
  static_cast<void>(self.pid_of(leader));
  self->send(leader, quit_atom::value, order);
  expect_exit(leader, "exit: ");
}

SCENARIO(a_new_process_ends_with_its_actor_or_its_parent, .ranks = 2, .deaths = 1, .bare = true) {
  troupe::actor_system actors;
  const client self{actors};
  if (actors.rank() == 1) {
    troupe::give_name("orphan", troupe::spawn<test_actor>(in_new_process()));
    troupe::give_name("parent", troupe::spawn<test_actor>(here()));
    return;
  }
  const caf::actor brief = troupe::spawn<test_actor>(in_new_process());
  const std::array pids{self.pid_of(brief), self.pid_of(troupe::named("orphan"))};
  troupe::stop(brief);
  self->send(troupe::named("parent"), die_atom::value);
  CHECK(says(self.end_of(troupe::rank_handle(1)), "was lost"));
  for (const int pid : pids) {
    while (::kill(pid % (1 << pid_bits), 0) == 0) std::this_thread::yield();
  }
}

namespace {

void die_on_exit(caf::event_based_actor* self) {
  self->set_exit_handler([](caf::exit_msg&) { die(); });
  self->become([](get_atom) {});
}

}  // namespace

SCENARIO(the_next_rank_leads_when_one_dies, .ranks = 4, .deaths = 2, .bare = true, .networked = true) {
  troupe::actor_system actors;
  bool has_led = false;
  actors.lead([&] {
    if (actors.rank() < 2) die();
    has_led = true;
  });
  CHECK(has_led == (actors.rank() == 2));
}

SCENARIO(a_rank_that_has_left_passes_its_turn_to_lead, .ranks = 4, .deaths = 1, .bare = true) {
  troupe::actor_system actors;
  if (actors.rank() % 2 == 0) return;
  bool has_led = false;
  actors.lead([&] {
    if (actors.rank() == 1) die();
    has_led = true;
  });
  CHECK(has_led);
}

SCENARIO(lead_throws_on_every_rank_and_can_be_tried_again, .ranks = 3, .bare = true, .networked = true) {
  troupe::actor_system actors;
  const caf::error problem = failure_of([&] { actors.lead([] { throw std::domain_error("no input"); }); });
  CHECK(actors.rank() == 0 ? says(problem, "no input")
                           : problem == actor_error::exception && says(problem, "rank 0"));
  bool has_led = false;
  actors.lead([&] { has_led = true; });
  CHECK(has_led == (actors.rank() == 0));
}

SCENARIO(a_rank_may_die_once_its_part_after_lead_is_done, .ranks = 2, .deaths = 1, .bare = true) {
  troupe::actor_system actors;
  actors.lead([] {});
  // Supervisors stop only when every rank has come to its end.
  if (actors.rank() == 0) return;
  troupe::supervision plan;
  plan.add<die_on_exit>("", here());
  troupe::supervise("last", plan);
}

// Run by tests/jobs/actors.cpp. The argument says how.
SCENARIO(a_leader_fails, .bare = true, .by_hand = true) {
  const std::string_view how = arguments[2];
  std::optional<troupe::actor_system> actors(std::in_place);
  const auto body = [&] {
    if (how == "exits" || (how == "exits_once" && actors->rank() == 0)) std::exit(3);
    if (how == "is_killed_with_workers") {
      troupe::spawn<test_actor>(in_new_process());
      die();
    }
    if (how == "throws" || how == "is_caught") throw std::runtime_error("no input");
    std::puts("done");
  };
  if (how == "is_caught") {
    try {
      actors->lead(body);
    } catch (const std::runtime_error&) {
      actors.reset();
      std::exit(7);
    }
  }
  actors->lead(body);
  if (how == "dies_afterwards" && actors->rank() == 0) die();
}

// Run by tests/jobs/actors.cpp. The argument is the status to exit with.
SCENARIO(an_exception_destroys_the_system, .bare = true, .by_hand = true) {
  try {
    troupe::actor_system actors;
    if (actors.rank() == 1) throw std::runtime_error("no input");
    actors.lead([&] { static_cast<void>(client{actors}.next<int>()); });
  } catch (const std::runtime_error& problem) {
    std::puts(problem.what());
    std::exit(std::stoi(arguments[2]));
  }
}

// -- Names --------------------------------------------------------------------------------------------------

SCENARIO(names_outlive_the_ranks_that_keep_them, .ranks = 4, .deaths = 2, .bare = true, .networked = true) {
  troupe::actor_system actors;
  if (actors.rank() != 0) return;
  const client self{actors};
  constexpr int count = 16;
  const auto name = [](int index) { return "adder " + std::to_string(index); };
  CHECK(self.refusal(troupe::named(name(0)), caf::duration(1ms), 0) == caf::sec::request_timeout);
  std::vector<adder> first;
  for (int index = 0; index < count; ++index) {
    troupe::give_name(name(index), first.emplace_back(troupe::spawn<add_to>(on_rank(3), index)));
    if (index % 2 == 0) EQUAL(self.ask<int>(troupe::named(name(index)), 0), index);
  }
  for (const int victim : {1, 2}) self->send(troupe::spawn<test_actor>(on_rank(victim)), die_atom::value);
  for (int index = 0; index < count; ++index) {
    EQUAL(self.ask<int>(troupe::named(name(index)), 0), index);
    troupe::stop(caf::actor_cast<caf::actor>(first[index]));
    auto early = self->request(troupe::named<adder>(name(index)), caf::infinite, 0);
    troupe::give_name(name(index), troupe::spawn<add_to>(here(), -index));
    early.receive([&](int sum) { EQUAL(sum, -index); }, [](caf::error&) { CHECK(false); });
  }
  for (const int victim : {1, 2}) CHECK(says(self.end_of(troupe::rank_handle(victim)), "was lost"));
}

SCENARIO(no_message_to_a_name_is_dropped, .ranks = 1, .bare = true) {
  troupe::actor_system actors;
  const client self{actors};
  constexpr int count = 66'000;
  const caf::actor late = troupe::named("late");
  for (int number = 0; number < count; ++number) caf::anon_send(late, number);
  CHECK(says(self.refusal(late, caf::infinite, 0), "no actor is named 'late'"));
  troupe::give_name("late", caf::actor{self});
  for (int number = 0; number < count; ++number) EQUAL(self.next<int>(), number);
}

// Run by tests/jobs/actors.cpp.
SCENARIO(nobody_gets_the_name, .bare = true, .by_hand = true) {
  const troupe::actor_system actors;
  caf::anon_send(troupe::named("misspelt"), 1);
}
