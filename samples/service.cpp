// A supervised service with state: a counter in a process of its own, which is killed and comes back.
// The counter answers only once its ledger has the new total, so no answered addition is ever lost.
//
//   mpicxx service.cpp -o service && mpiexec -n 2 ./service
#include <troupe/actors.hpp>

#include <csignal>
#include <iostream>

using namespace std::chrono_literals;
using caf::add_atom, caf::get_atom, caf::put_atom;
using crash_atom = caf::atom_constant<caf::atom("crash")>;

using ledger =
    caf::typed_actor<caf::replies_to<get_atom>::with<int>, caf::replies_to<put_atom, int>::with<int>>;
using counter = caf::typed_actor<caf::replies_to<add_atom, int>::with<int>, caf::reacts_to<crash_atom>>;

// So simple that it cannot fail. It keeps the state.
ledger::behavior_type keep_ledger(ledger::stateful_pointer<int> self) {
  self->state = 0;
  return {[=](get_atom) { return self->state; }, [=](put_atom, int total) { return self->state = total; }};
}

// Does the risky work. Each life begins by asking the ledger where the last one stopped.
counter::behavior_type count(counter::stateful_pointer<int> self) {
  const auto books = troupe::named<ledger>("ledger");
  self->request(books, 10s, get_atom::value).await([=](int total) { self->state = total; });
  return {[=](add_atom, int amount) { return self->delegate(books, put_atom::value, self->state += amount); },
          [](crash_atom) { std::raise(SIGKILL); }};
}

int main() {
  troupe::actor_system actors;
  actors.lead([&] {
    troupe::supervision plan(troupe::strategy::rest_for_one);
    plan.add<keep_ledger>("ledger", troupe::here());
    plan.add<count>("counter", troupe::in_new_process());
    troupe::supervise("service", plan);

    const auto service = troupe::named<counter>("counter");
    const caf::scoped_actor self{actors};
    const auto complain = [](caf::error& problem) { std::cout << troupe::describe(problem) << std::endl; };
    for (int amount = 1; amount <= 4; ++amount) {
      self->request(service, 10s, add_atom::value, amount)
          .receive([](int total) { std::cout << "total " << total << std::endl; }, complain);
      if (amount == 2) self->request(service, 10s, crash_atom::value).receive([] {}, complain);
    }
  });
}
