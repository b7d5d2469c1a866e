// The native API's supervisors and pools, with real processes that die.
#include <numeric>

#include "actor_scenario.hpp"

namespace {

using troupe::restart, troupe::strategy;

/// Tells the log of its start and of its orderly stop, and goes on only once that is written down.
caf::behavior logged_child(caf::event_based_actor* self, const caf::actor& log, const std::string& name) {
  const auto write = [self, log](const std::string& line) { client{self->system()}.ask<bool>(log, line); };
  write("+" + name);
  self->set_exit_handler([self, write, name](caf::exit_msg& order) {
    write("-" + name);
    self->quit(order.reason);
  });
  return test_actor(self);
}

/// Gives its text once that has a certain length.
caf::behavior keep_log(caf::stateful_actor<std::string>* self) {
  return {[self](const std::string& line) {
            self->state += line;
            return true;
          },
          [self](get_atom, std::uint64_t length) -> caf::result<std::string> {
            if (self->state.size() < length) return caf::skip();
            return std::exchange(self->state, "");
          }};
}

struct fixture {
  troupe::actor_system actors;
  client self{actors};
  caf::actor log = troupe::spawn<keep_log>(here());

  troupe::child_rules& add_child(troupe::supervision& plan, const std::string& name,
                                 const troupe::place& where) const {
    return plan.add<logged_child>(name, where, log, name);
  }
  void expect(const std::string& trace) const {
    const auto written = self.ask<std::string>(log, get_atom::value, std::uint64_t{trace.size()});
    check(written == trace, (written + " is not " + trace).c_str(), __FILE__, __LINE__);
  }
  /// The first request may still reach the actor that has ended.
  [[nodiscard]] int pid_of(const std::string& name) const {
    int pid = 0;
    while (pid == 0) {
      self->request(troupe::named(name), caf::infinite, get_atom::value)
          .receive([&](int answer) { pid = answer; },
                   [](caf::error& problem) { CHECK(problem == caf::sec::request_receiver_down); });
    }
    return pid;
  }
};

caf::behavior stubborn(caf::event_based_actor* self) {
  self->set_exit_handler([](caf::exit_msg&) {
    for (;;) ::pause();
  });
  return test_actor(self);
}

void fail_at_once() { throw std::runtime_error("no disk"); }

}  // namespace

// -- Supervisors --------------------------------------------------------------------------------------------

SCENARIO(each_strategy_restarts_its_children_in_order, .ranks = 2, .bare = true, .networked = true) {
  const fixture test;
  if (test.actors.rank() != 0) return;
  int round = 0;
  for (const auto& [chosen, trace] : {std::pair{strategy::one_for_one, "+b"},
                                      {strategy::rest_for_one, "-c+b+c"},
                                      {strategy::one_for_all, "-c-a+a+b+c"}}) {
    const std::string name = "b" + std::to_string(++round);
    troupe::supervision plan(chosen);
    test.add_child(plan, "a", on_rank(1));
    plan.add<logged_child>(name, in_new_process(), test.log, "b");
    test.add_child(plan, "c", here());
    const caf::actor supervisor = troupe::supervise("three", plan);
    test.expect("+a+b+c");
    const int before = test.pid_of(name);
    CHECK(says(test.self.refusal(troupe::named(name), caf::infinite, die_atom::value), "was lost"));
    test.expect(trace);
    CHECK(test.pid_of(name) != before);
    troupe::stop(supervisor);
    test.expect("-c-b-a");
  }
}

SCENARIO(a_restarted_child_stays_on_show, .bare = true, .by_hand = true) {
  const fixture test;
  troupe::supervision plan;
  test.add_child(plan, "lead", here());
  const caf::actor supervisor = troupe::supervise("services", plan);
  test.expect("+lead");
  const caf::error reason = caf::sec::runtime_error;
  static_cast<void>(test.self.refusal(troupe::named("lead"), caf::infinite, quit_atom::value, reason));
  ::pause();
}

SCENARIO(children_restart_as_their_kind_says, .ranks = 2, .bare = true, .networked = true) {
  const fixture test;
  if (test.actors.rank() != 0) return;
  troupe::supervision plan;
  test.add_child(plan, "p", on_rank(1));
  test.add_child(plan, "t", in_new_process()).restart = restart::transient;
  test.add_child(plan, "u", in_new_process()).restart = restart::transient;
  test.add_child(plan, "x", on_rank(1)).restart = restart::temporary;
  const caf::actor supervisor = troupe::supervise("kinds", plan);
  test.expect("+p+t+u+x");
  const auto end = [&](const char* name, const caf::error& reason) {
    static_cast<void>(test.self.refusal(troupe::named(name), caf::infinite, quit_atom::value, reason));
  };
  end("t", {});
  end("x", caf::sec::runtime_error);
  end("p", {});
  test.expect("+p");
  end("u", caf::sec::runtime_error);
  test.expect("+u");
  troupe::stop(supervisor);
  test.expect("-u-p");
}

SCENARIO(a_child_leaves_a_lost_rank_and_keeps_its_name, .ranks = 3, .deaths = 2, .bare = true,
         .networked = true) {
  const fixture test;
  if (test.actors.rank() != 0) return;
  troupe::supervision plan;
  test.add_child(plan, "a", on_rank(1));
  troupe::supervise("mover", plan);
  // From rank 1 to rank 2, and then to new processes.
  std::set<int> pids{::getpid()};
  for (int life = 0; life < 4; ++life) {
    test.expect("+a");
    CHECK(pids.insert(test.pid_of("a")).second);
    CHECK(says(test.self.refusal(troupe::named("a"), caf::infinite, die_atom::value),
               life < 2 ? "rank " + std::to_string(life + 1) + " on "
                        : "rank 0 of world " + std::to_string(life) + " on "));
  }
}

SCENARIO(one_death_is_one_failure_however_many_children_it_takes, .ranks = 3, .deaths = 2, .bare = true) {
  const fixture test;
  if (test.actors.rank() != 0) return;
  constexpr int count = 10'000;
  troupe::supervision plan;
  plan.max_restarts = 1;
  plan.period = std::chrono::milliseconds::max();
  for (int child = 0; child < count; ++child) plan.add<test_actor>(std::to_string(child), on_rank(1));
  plan.add<test_actor>("bystander", on_rank(2));
  const caf::actor supervisor = troupe::supervise("many", plan);
  const int doomed = test.pid_of("0");
  CHECK(says(test.self.refusal(troupe::named("0"), caf::infinite, die_atom::value), "rank 1"));
  for (int child = 0; child < count; ++child) CHECK(test.pid_of(std::to_string(child)) != doomed);
  test.self->send(troupe::named("bystander"), die_atom::value);
  const caf::error reason = test.self.end_of(supervisor);
  CHECK(reason == actor_error::restart_limit && says(reason, "rank 2"));
}

SCENARIO(a_nested_supervisor_escalates_and_takes_its_children_along, .ranks = 2, .bare = true,
         .networked = true) {
  const fixture test;
  if (test.actors.rank() != 0) return;
  troupe::supervision inner, outer(strategy::rest_for_one);
  inner.max_restarts = 0;
  test.add_child(inner, "a", on_rank(1));
  test.add_child(inner, "b", here());
  outer.max_restarts = 2;
  outer.period = std::chrono::milliseconds::max();
  outer.add("inner", in_new_process(), inner);
  test.add_child(outer, "c", here());
  const caf::actor supervisor = troupe::supervise("outer", outer);
  test.expect("+a+b+c");
  const auto crash_b = [&](auto how) {
    static_cast<void>(test.pid_of("b"));
    test.self->send(troupe::named("b"), how);
  };
  crash_b(throw_atom::value);
  test.expect("-a-c+a+b+c");

  // The inner supervisor dies with b's process, so that a is stopped beside the rest, and in no order with
  // it.
  const int before = test.pid_of("b");
  crash_b(die_atom::value);
  auto trace = test.self.ask<std::string>(test.log, get_atom::value, std::uint64_t{10});
  CHECK(trace.erase(trace.find("-a"), 2) == "-c+a+b+c" && test.pid_of("b") != before);

  crash_b(throw_atom::value);
  const caf::error reason = test.self.end_of(supervisor);
  CHECK(reason == actor_error::restart_limit && says(reason, "outer gave up") && says(reason, "as ordered"));
  test.expect("-a-c");
}

SCENARIO(a_child_that_will_not_stop_or_start_does_not_hold_its_supervisor, .ranks = 1, .bare = true) {
  const fixture test;
  troupe::supervision plan;
  test.add_child(plan, "a", here());
  plan.add<stubborn>("stubborn", in_new_process()).shutdown_timeout = 20ms;
  troupe::stop(troupe::supervise("firm", plan));
  test.expect("+a-a");

  plan.add<fail_at_once>("", here());
  plan.max_restarts = 3;
  const caf::error reason = failure_of([&] { troupe::supervise("doomed", plan); });
  CHECK(reason == actor_error::restart_limit && says(reason, "fail_at_once threw: no disk"));
  test.expect("+a-a");

  CHECK(says(failure_of([&] { test.add_child(plan, "a", here()); }), "named 'a' already"));
  CHECK(says(failure_of([&] { test.add_child(plan, "z", on_rank(1)); }), "no rank 1"));
  plan.add("a", here(), troupe::supervision());
  CHECK(says(failure_of([&] { troupe::supervise("twins", plan); }), "named 'a' already"));
  plan.max_restarts = -1;
  CHECK(says(failure_of([&] { troupe::supervise("odd", plan); }), "negative"));
}

namespace {

std::string global_log;

caf::behavior log_globally() {
  return {[](const std::string& line) {
    global_log += line;
    return true;
  }};
}

}  // namespace

SCENARIO(the_end_of_the_system_stops_supervisors_in_order, .ranks = 2, .bare = true, .networked = true) {
  {
    troupe::actor_system actors;
    if (actors.rank() != 0) return;
    const caf::actor log = troupe::spawn<log_globally>(here());
    for (const std::string names : {"ab", "cd"}) {
      troupe::supervision plan;
      plan.add<logged_child>("", on_rank(1), log, names.substr(0, 1));
      plan.add<logged_child>("", in_new_process(), log, names.substr(1));
      troupe::supervise(names, plan);
    }
  }
  CHECK(global_log == "+a+b+c+d-d-c-b-a");
}

// -- Pools --------------------------------------------------------------------------------------------------

namespace {

constexpr int poison = -1, bad = -2;

int square(int value) {
  if (value == poison) die();
  if (value == bad) throw std::domain_error("negative");
  return value * value;
}

std::string spell(int value) { return std::to_string(value); }

std::vector<double> scale(std::vector<double> values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

/// Returns only when the blocker lets it.
int pass(const caf::actor& blocker) { return client{blocker.home_system()}.ask<int>(blocker, ::getpid()); }

void doom_worker(long microseconds) { die_in(microseconds); }

std::vector<int> numbers_below(int end) {
  std::vector<int> numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace

SCENARIO(a_pool_maps_reduces_and_passes_on_exceptions, .ranks = 3, .bare = true, .networked = true) {
  troupe::actor_system actors;
  troupe::pool workers({.queue_limit = 50});
  const auto squares = workers.map<square>(numbers_below(2000));
  for (int value = 0; value < 2000; ++value) EQUAL(squares.at(value), value * value);
  CHECK(workers.reduce<spell>(numbers_below(12), std::string(">")) == ">01234567891011");
  CHECK(workers.map<square>(std::vector<int>{}).empty());
  CHECK(workers.submit<scale>(std::vector(200'000, 1.5), 2).get() == std::vector(200'000, 3.0));
  const caf::error problem = failure_of([&] { workers.map<square>(std::array{1, bad, 3}); });
  CHECK(problem == actor_error::exception && says(problem, "square threw: negative"));
  EQUAL(workers.submit<square>(3).get(), 9);
  CHECK(says(failure_of([] { troupe::pool({.queue_limit = 0}); }), "queue_limit is 0"));
}

SCENARIO(a_slow_task_holds_up_no_other_and_the_queue_is_bounded, .ranks = 3, .bare = true) {
  troupe::actor_system actors;
  if (actors.rank() != 0) return;
  const client blocker{actors};
  std::vector<caf::response_promise> held;
  const auto hold = [&] {
    blocker->receive([&](int /*pid*/) { held.push_back(blocker->make_response_promise()); });
  };
  troupe::pool workers({.queue_limit = 4});
  auto slow = workers.submit<pass>(caf::actor{blocker});
  hold();
  EQUAL(workers.reduce<square>(numbers_below(100), 0), 328350);

  auto also_slow = workers.submit<pass>(caf::actor{blocker});
  hold();
  for (int task = 0; task < 4; ++task) workers.submit<square>(task);
  auto fifth = std::async(std::launch::async, [&] { return workers.submit<square>(5); });
  CHECK(fifth.wait_for(50ms) == std::future_status::timeout);
  for (caf::response_promise& each : held) each.deliver(1);
  EQUAL(fifth.get().get() + slow.get() + also_slow.get(), 27);
}

SCENARIO(a_poison_task_is_given_up_and_spares_the_rest, .ranks = 2, .bare = true, .networked = true) {
  troupe::actor_system actors;
  if (actors.rank() != 0) return;
  troupe::pool workers({.workers = 2, .use_ranks = false});
  std::vector<std::future<int>> results;
  results.reserve(600);
  for (int value = 0; value < 600; ++value)
    results.push_back(workers.submit<square>(value % 200 == 150 ? poison : value));
  for (int value = 0; value < 600; ++value) {
    const caf::error problem = failure_of([&] { EQUAL(results[value].get(), value * value); });
    CHECK(value % 200 == 150 ? problem == actor_error::poison_task && says(problem, "square") : !problem);
  }
}

SCENARIO(results_stay_right_while_workers_die_at_random, .ranks = 1, .bare = true, .networked = true) {
  troupe::actor_system actors;
  actors.lead([] {
    troupe::pool workers({.workers = 3, .max_attempts = 10});
    for (int round = 0; round < 12; ++round) {
      workers.submit<doom_worker>(round * 370);
      EQUAL(workers.reduce<square>(numbers_below(1000), 0LL), 332833500);
    }
  });
}

SCENARIO(a_pool_that_can_get_no_worker_says_why, .ranks = 1, .bare = true,
         .flags = "-H localhost:1 --map-by slot:nooversubscribe") {
  troupe::actor_system actors;
  troupe::pool workers;
  for (int task = 0; task < 2; ++task) {
    const caf::error problem = failure_of([&] { workers.submit<square>(1).get(); });
    CHECK(problem == actor_error::no_workers && says(problem, "oversubscribing"));
  }
}

// -- Run by tests/jobs/actors.cpp ---------------------------------------------------------------------------

// Rank 1 is on node2, and the argument is the command that cuts that off.
SCENARIO(a_lost_host_is_survived, .bare = true, .by_hand = true) {
  const fixture test;
  if (test.actors.rank() != 0) return;
  troupe::supervision plan;
  plan.max_restarts = 1;
  test.add_child(plan, "a", on_rank(1));
  test.add_child(plan, "a process", in_new_process("node2"));
  troupe::supervise("two", plan);
  test.expect("+a+a process");
  const caf::actor doomed = troupe::spawn<test_actor>(on_rank(1));
  troupe::pool workers;
  EQUAL(workers.reduce<square>(numbers_below(1000), 0LL), 332833500);

  OK(std::system(arguments[2]));
  auto request = test.self->request(doomed, caf::infinite, get_atom::value);
  EQUAL(workers.reduce<square>(numbers_below(1000), 0LL), 332833500);
  request.receive([](int) { CHECK(false); },
                  [](caf::error& problem) { CHECK(says(problem, "rank 1 on node2 was lost")); });
  CHECK(test.self.end_of(doomed) == caf::exit_reason::remote_link_unreachable);
  for (const char* name : {"a", "a process"}) CHECK(test.pid_of(name) > 0);
}

SCENARIO(a_tree_to_inspect, .bare = true, .by_hand = true) {
  const fixture test;
  if (test.actors.rank() != 0) return;
  troupe::supervision inner, outer;
  test.add_child(inner, "flaky", on_rank(1));
  outer.add("inner", here(), inner);
  troupe::supervise("outer", outer);
  const troupe::pool workers({.name = "solvers"});
  test.self->send(troupe::named("flaky"), throw_atom::value);
  test.expect("+flaky+flaky");
  std::puts("ready");
  ::pause();
}

SCENARIO(the_holder_of_a_pool_dies, .bare = true, .by_hand = true) {
  troupe::actor_system actors;
  if (actors.rank() != 0) return;
  troupe::pool workers({.workers = 2});
  EQUAL(workers.reduce<square>(numbers_below(1000), 0LL), 332833500);
  die();
}
