// The native API's work for chaos: a pool, and a supervised service that keeps its total in a ledger. It goes
// on, whoever dies, until a file named "enough" appears and a few more rounds have gone well.
#include <troupe/actors.hpp>

#include <filesystem>
#include <iostream>
#include <numeric>

namespace {

using caf::add_atom, caf::get_atom, caf::put_atom;

void require(bool holds, const std::string& claim) {
  if (holds) return;
  std::cout << "wrong: " << claim << std::endl;
  std::abort();
}

std::vector<int> count_from(int first) {
  std::vector<int> numbers(first % 7 == 0 ? 20'000 : 10);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// A counter that was given up may still have a total on its way, so the ledger only ever goes up.
caf::behavior keep_ledger(caf::stateful_actor<int>* self) {
  self->state = 0;
  return {[=](get_atom) { return self->state; },
          [=](put_atom, int total) { return self->state = std::max(self->state, total); }};
}

caf::behavior count(caf::stateful_actor<int>* self, const std::string& ledger_name) {
  const caf::actor ledger = troupe::named(ledger_name);
  self->request(ledger, caf::infinite, get_atom::value).await([=](int total) { self->state = total; });
  return {[=](add_atom) { return self->delegate(ledger, put_atom::value, ++self->state); }};
}

caf::behavior echo() {
  return {[](int number) { return number; }};
}

/// The names are the leader's own, since a former leader's actors may not have ended yet.
caf::actor start_counter(int leader, bool in_own_process) {
  const std::string name = "counter " + std::to_string(leader), ledger_name = "ledger of " + name;
  troupe::supervision plan(troupe::strategy::rest_for_one);
  plan.max_restarts = 100;
  plan.add<keep_ledger>(ledger_name, troupe::here());
  plan.add<count>(name, in_own_process ? troupe::in_new_process() : troupe::elsewhere(), ledger_name);
  troupe::supervise("service of " + name, plan);
  return troupe::named(name);
}

class leader {
public:
  leader(troupe::actor_system& actors, bool counter_has_own_process)
      : self_(actors), counter_(start_counter(actors.rank(), counter_has_own_process)) {}

  void run_tasks(int round) {
    std::vector<int> inputs(12);
    std::iota(inputs.begin(), inputs.end(), round);
    const auto results = workers_.map<count_from>(inputs);
    for (std::size_t index = 0; index < inputs.size(); ++index)
      require(results.at(index) == count_from(inputs[index]), "a task's result");
  }

  /// An addition that is answered is never lost, and none counts twice.
  void add_one() {
    for (const int before = total_; total_ == before;) {
      ++asked_;
      self_->request(counter_, caf::infinite, add_atom::value)
          .receive(
              [&](int total) {
                require(total > total_ && total <= asked_, "the counter's total");
                total_ = total;
              },
              [](const caf::error& problem) { require_loss(problem); });
    }
  }

  void spawn_and_stop(int round) try {
    const caf::actor brief = troupe::spawn<echo>(troupe::elsewhere());
    self_->request(brief, caf::infinite, round)
        .receive([&](int answer) { require(answer == round, "an echo"); },
                 [](const caf::error& problem) { require_loss(problem); });
    troupe::stop(brief);
  } catch (const troupe::failure& problem) {
    if (problem.reason() != troupe::actor_error::cannot_spawn) require_loss(problem.reason());
  }

private:
  static void require_loss(const caf::error& problem) {
    require(problem == caf::sec::request_receiver_down, troupe::describe(problem));
  }

  caf::scoped_actor self_;
  troupe::pool workers_{{.max_attempts = 100}};
  caf::actor counter_;
  int asked_ = 0, total_ = 0;
};

}  // namespace

int main() {
  troupe::actor_system actors;
  actors.lead([&] {
    leader work(actors, actors.size() % 2 == 0);
    for (int round = 0, left = 4; left > 0; ++round) {
      work.run_tasks(round);
      work.add_one();
      work.spawn_and_stop(round);
      if (round == 0) std::cout << "working" << std::endl;
      if (std::filesystem::exists("enough")) --left;
    }
    std::cout << "done" << std::endl;
  });
}
