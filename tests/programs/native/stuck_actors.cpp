// Programs of the native API that are stuck, or fail. tests/jobs/stuck_actors.cpp looks at them from outside.
#include <fstream>
#include <thread>

#include "actor_scenario.hpp"

namespace {

struct range {
  int from, to;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& visit, range& numbers) {
  return visit(numbers.from, numbers.to);
}

void await_file(const char* name) {
  while (::access(name, F_OK) != 0) std::this_thread::sleep_for(1ms);
}

int solve(range numbers, const std::string& how) {
  if (numbers.from != 70) return 1;
  if (how == "dies") die();
  std::promise<void> never;
  if (how == "locks") never.get_future().wait();
  if (how == "is late") await_file("go");
  return 1;
}

void crash(const std::vector<double>& /*values*/, const std::string& /*path*/, const caf::actor& /*reader*/,
           const std::map<int, std::vector<int>>& /*table*/) {
  die();
}

/// Runs a hundred short tasks, so that the odd one is inside a batch.
void solve_all(troupe::pool& workers, const std::string& how) {
  std::vector<std::future<int>> results;
  results.reserve(100);
  for (int from = 0; from < 100; ++from) results.push_back(workers.submit<solve>(range{from, from + 1}, how));
  for (auto& each : results) each.get();
}

caf::actor supervise_counter() {
  troupe::supervision plan;
  plan.max_restarts = 0;
  plan.add<test_actor>("counter", in_new_process());
  return troupe::supervise("service", plan);
}

/// Returns once the supervisor has ended, which the program has then not heard.
void make_give_up(const client& self, const caf::actor& supervisor) {
  static_cast<void>(self.refusal(troupe::named("counter"), caf::infinite, die_atom::value));
  while (!supervisor->getf(caf::abstract_actor::is_terminated_flag)) std::this_thread::yield();
}

caf::behavior await_ends(caf::event_based_actor* self) {
  return {[self](const caf::actor& watched) {
    return client{self->system()}.end_of(watched) == actor_error::restart_limit;
  }};
}

void lose_a_supervisor(caf::event_based_actor* self) {
  make_give_up(client{self->system()}, supervise_counter());
}

}  // namespace

// The name is given once there is a file `go`, or with an argument never.
SCENARIO(a_name_is_misspelt, .bare = true, .by_hand = true) {
  troupe::actor_system actors;
  if (actors.rank() == 0) {
    for (const char* name : {"archive", "counter"})
      troupe::give_name(name, troupe::spawn<test_actor>(here()));
    if (arguments[2] != nullptr) return;
    await_file("go");
    troupe::give_name("countr", troupe::spawn<test_actor>(here()));
    await_file("end");
  }
  if (actors.rank() == 1) static_cast<void>(client{actors}.pid_of(troupe::named("countr")));
}

SCENARIO(a_timer_will_end_the_wait_for_a_name, .bare = true, .by_hand = true) {
  troupe::actor_system actors;
  static_cast<void>(client{actors}.refusal(troupe::named("nobody"), caf::duration(600s), get_atom::value));
}

// The argument is what the odd task does.
SCENARIO(a_task_is_odd, .bare = true, .by_hand = true) {
  troupe::actor_system actors;
  actors.lead([] {
    troupe::pool workers({.name = "solvers", .workers = 1, .use_ranks = false, .max_attempts = 1'000'000});
    solve_all(workers, arguments[2]);
    await_file("end");
  });
}

SCENARIO(a_task_with_a_long_input_is_given_up, .bare = true, .by_hand = true) {
  troupe::actor_system actors;
  troupe::pool workers({.workers = 1});
  workers.submit<crash>(std::vector(100'000, 1.5), "a\033[2J" + std::string(1000, 'x') + "z",
                        troupe::spawn<test_actor>(here()), std::map<int, std::vector<int>>{{1, {2, 3}}});
}

// The argument says who hears of it.
SCENARIO(a_supervisor_gives_up, .bare = true, .by_hand = true) {
  // Its destructor writes the text, after the exit status has been changed.
  static std::ofstream file;
  troupe::actor_system actors;
  if (actors.rank() != 0) return;
  file.open("last_words");
  file << "written\n";
  const client self{actors};
  const std::string how = arguments[2];
  if (how == "nobody_in_a_new_process") {
    const caf::actor holder = troupe::spawn<lose_a_supervisor>(in_new_process());
    static_cast<void>(self.end_of(holder));
    return;
  }
  const caf::actor supervisor = supervise_counter();
  if (how == "a_monitor") self->monitor(supervisor);
  if (how == "a_link") self->link_to(supervisor);
  make_give_up(self, supervisor);
  if (how == "a_late_monitor") CHECK(self.end_of(supervisor) == actor_error::restart_limit);
  if (how == "another_rank") CHECK(self.ask<bool>(troupe::spawn<await_ends>(on_rank(1)), supervisor));
  if (how == "nobody_who_stops_it") troupe::stop(supervisor);
  if (how == "a_client_that_waits") static_cast<void>(self.pid_of(troupe::named("counter")));
}
