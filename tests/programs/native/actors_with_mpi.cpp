// Actors beside the MPI calls and the computation of their rank.
#include "actor_scenario.hpp"

namespace {

std::atomic<int> releases = 0;

/// Computes until it is released, or releases the one that does.
caf::behavior hog(caf::event_based_actor* self, const caf::actor& listener) {
  return {[self, listener](get_atom) {
            self->send(listener, ok_atom::value);
            while (releases == 0) continue;
            return releases.load();
          },
          [self](put_atom) { self->delayed_send(self, 1ms, tick_atom::value); },
          [](tick_atom) { ++releases; }};
}

/// Sends on the number that it receives, or else MPI's code.
void receiver(caf::event_based_actor* self, const caf::actor& listener, int source, int tag) {
  static std::array<int, 8> values;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Irecv(&values.at(tag), 1, MPI_INT, source, tag, WORLD, &request));
  self->send(listener, ok_atom::value);
  troupe::await(self, request)
      .then([self, listener](MPI_Status status) { self->send(listener, values.at(status.MPI_TAG)); },
            [self, listener, request](caf::error& problem) mutable {
              CHECK(problem == actor_error::mpi_error);
              const int code = problem.context().get_as<int>(1);
              if (code == MPIX_ERR_PROC_FAILED_PENDING) OK(MPI_Cancel(&request));
              self->send(listener, code);
            });
}

caf::behavior sum_up() {
  return {[](int own) {
    OK(MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT, MPI_SUM, WORLD));
    return own;
  }};
}

}  // namespace

SCENARIO(actors_run_while_their_rank_and_another_actor_compute, .ranks = 2, .bare = true, .networked = true) {
  troupe::actor_system actors;
  if (actors.rank() == 1) {
    while (releases == 0) continue;
    return;
  }
  const client self{actors};
  auto long_one =
      self->request(troupe::spawn<hog>(on_rank(1), caf::actor{self}), caf::infinite, get_atom::value);
  self->receive([](ok_atom) {});
  self->send(troupe::spawn<hog>(on_rank(1), caf::actor{self}), put_atom::value);
  long_one.receive([](int count) { EQUAL(count, 1); }, [](caf::error&) { CHECK(false); });
}

SCENARIO(actors_and_mpi_calls_mix_between_init_and_finalize, .ranks = 3, .bare = true, .networked = true) {
  OK(MPI_Init(nullptr, nullptr));
  troupe::actor_system actors;
  MPI_Comm own = MPI_COMM_NULL;
  OK(MPI_Comm_dup(WORLD, &own));
  const client self{actors};
  const caf::actor next = troupe::spawn<sum_up>(troupe::elsewhere());
  for (int round = 0; round < 100; ++round) {
    auto answer = self->request(next, caf::infinite, round);
    int sum = 1;
    OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, own));
    EQUAL(sum, 3);
    answer.receive([&](int total) { EQUAL(total, 3 * round); }, [](caf::error&) { CHECK(false); });
  }
  OK(MPI_Finalize());
  CHECK(says(failure_of([] { troupe::spawn<test_actor>(here()); }), "has ended"));
}

SCENARIO(an_actor_awaits_requests_and_monitors_a_rank, .ranks = 2, .deaths = 1, .bare = true,
         .networked = true) {
  troupe::actor_system actors;
  OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
  int value = 42;
  if (actors.rank() == 1) {
    OK(MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Send(&value, 1, MPI_INT, 0, 1, WORLD));
    OK(MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    die();
  }
  const client self{actors};
  const auto start = [&](int source, int tag) {
    caf::actor started = troupe::spawn<receiver>(here(), caf::actor{self}, source, tag);
    self->receive([](ok_atom) {});
    return started;
  };
  // Its receive is cancelled, or else it would take the message. Until then its answer keeps it in memory.
  const caf::actor_addr stopped = start(1, 1).address();
  self->send_exit(stopped, caf::exit_reason::user_shutdown);
  while (caf::actor_cast<caf::actor>(stopped)) std::this_thread::yield();
  troupe::await(self, reinterpret_cast<MPI_Request>(1))
      .receive([](MPI_Status) { CHECK(false); },
               [](caf::error& problem) { CHECK(problem == actor_error::mpi_error); });
  troupe::await(self, MPI_REQUEST_NULL).receive([](MPI_Status) {}, [](caf::error&) { CHECK(false); });
  start(1, 1);
  OK(MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD));
  EQUAL(self.next<int>(), 42);

  start(1, 2);
  start(MPI_ANY_SOURCE, 3);
  const caf::actor other = troupe::rank_handle(1, WORLD);
  OK(MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD));
  CHECK(self.end_of(other) == caf::exit_reason::remote_link_unreachable);
  EQUAL(self.next<int>() + self.next<int>(), MPIX_ERR_PROC_FAILED + MPIX_ERR_PROC_FAILED_PENDING);
  CHECK(says(failure_of([] { troupe::rank_handle(2, WORLD); }), "has 2 ranks"));
}
