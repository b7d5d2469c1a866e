/* Programs that never end, or crash. tests/jobs/inspection.cpp looks at them with `troupe`. */
#include <pthread.h>

#include "scenario.h"

enum { large = 1 << 20 };
static int value;
static char payload[large];

static void say_ready(void) {
  puts("ready");
  fflush(stdout);
}

static void receive(int source, int tag, MPI_Comm comm) {
  MPI_Recv(&value, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
}

static void compute(double seconds) {
  for (const double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) continue;
}

/* Each body runs once the rank has said that it is ready. */
#define ENDLESS(title, ...)                       \
  static void title##_body(void);                 \
  SCENARIO(title, .by_hand = true, __VA_ARGS__) { \
    say_ready();                                  \
    title##_body();                               \
  }                                               \
  __attribute__((noinline)) static void title##_body(void)

ENDLESS(ring_of_receives) { receive((rank + 1) % size, 7, WORLD); }

ENDLESS(large_sends_cross) {
  if (rank == 1 || rank == 2) MPI_Send(payload, large, MPI_CHAR, 3 - rank, 0, WORLD);
}

ENDLESS(one_skips_a_barrier) {
  if (rank == 2) receive(0, 0, WORLD);
  MPI_Barrier(WORLD);
}

ENDLESS(one_enters_another_collective) {
  if (rank == 3) MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
  if (rank != 3) MPI_Gather(payload, large / size, MPI_CHAR, malloc(large), large / size, MPI_CHAR, 1, WORLD);
  MPI_Barrier(WORLD);
}

ENDLESS(wrong_tag) {
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 41, WORLD);
  if (rank == 1) receive(0, 42, WORLD);
}

ENDLESS(wrong_communicator) {
  MPI_Comm twin;
  MPI_Comm_dup(WORLD, &twin);
  MPI_Comm_set_name(twin, "twin");
  if (rank == 0) MPI_Ssend(&value, 1, MPI_INT, 1, 0, twin);
  if (rank == 1) receive(0, 0, WORLD);
}

ENDLESS(sender_has_finalized) {
  if (rank == 0) receive(3, 0, WORLD);
}

ENDLESS(all_probe_for_anybody) { MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE); }

static void wait_on_neighbours(bool for_all) {
  MPI_Request requests[2];
  int index = 0;
  if (rank == 1) receive(0, 0, WORLD);
  if (rank != 0) pause();
  MPI_Irecv(payload, 1, MPI_INT, 1, 0, WORLD, &requests[0]);
  MPI_Irecv(&value, 1, MPI_INT, 2, 0, WORLD, &requests[1]);
  if (for_all) MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
}
ENDLESS(waitall_needs_one_that_waits) { wait_on_neighbours(true); }
ENDLESS(waitany_has_a_way_out) { wait_on_neighbours(false); }

static void test_for_ever(double work) {
  MPI_Request request;
  if (rank > 1) return;
  MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
  for (int done = 0; !done; compute(work)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}
ENDLESS(two_poll_for_each_other) { test_for_ever(0); }
ENDLESS(two_compute_between_tests) { test_for_ever(50e-6); }

static void* receive_from_partner(void* unused) {
  receive(1 - rank, 0, WORLD);
  return unused;
}
static void receive_in_a_thread(bool joins) {
  pthread_t thread;
  if (rank > 1) return;
  pthread_create(&thread, NULL, receive_from_partner, NULL);
  if (!joins) sleep(3600);
  pthread_join(thread, NULL);
}
ENDLESS(threads_wait_and_are_joined, .threads = true) { receive_in_a_thread(true); }
ENDLESS(another_thread_may_still_send, .threads = true) { receive_in_a_thread(false); }

ENDLESS(one_skips_a_fence) {
  MPI_Win window;
  void* base = NULL;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &window);
  if (rank == 1) receive(0, 0, WORLD);
  MPI_Win_fence(0, window);
}

ENDLESS(one_skips_an_agreement) {
  if (rank == 1) receive(0, 0, WORLD);
  MPIX_Comm_agree(WORLD, &value);
}

ENDLESS(one_is_busy_instead_of_shrinking) {
  static char copy[large];
  MPI_Comm shrunk;
  lose_rank(3);
  while (rank == 1)
    MPI_Sendrecv(payload, large, MPI_CHAR, 0, 0, copy, large, MPI_CHAR, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
  MPIX_Comm_shrink(WORLD, &shrunk);
}

SCENARIO(a_child_dies, .by_hand = true) {
  MPI_Comm family;
  MPI_Comm_get_parent(&family);
  if (family != MPI_COMM_NULL) {
    MPI_Barrier(family);
    if (rank == 1) die();
    return;
  }
  MPI_Comm_spawn(arguments[0], arguments + 1, 2, MPI_INFO_NULL, 0, WORLD, &family, MPI_ERRCODES_IGNORE);
  MPI_Barrier(family);
  MPI_Comm_set_errhandler(family, MPI_ERRORS_ARE_FATAL);
  receive(1, 0, family);
}

SCENARIO(errors_on_a_reversed_communicator, .by_hand = true) {
  MPI_Comm reversed;
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  if (arguments[2] == NULL) lose_rank(2);
  MPI_Comm_set_errhandler(reversed, MPI_ERRORS_ARE_FATAL);
  if (rank == 2) MPI_Send(payload, 2, MPI_INT, 2, 0, reversed);
  if (rank == 0) receive(0, 0, reversed);
}

ENDLESS(one_is_late_for_a_barrier) {
  if (rank == 2) pause();
  MPI_Barrier(WORLD);
}

/* The others wait for rank 0, but they would pass on the barrier that it waits for. */
ENDLESS(a_blocked_rank_relays_a_collective) {
  MPI_Request request;
  if (rank == 3) pause();
  MPI_Ibarrier(WORLD, &request);
  if (rank != 0) receive(0, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

ENDLESS(busy) {
  for (;; usleep(1000)) {
    MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0, WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
  }
}

ENDLESS(one_crashes) {
  static int* volatile nowhere;
  if (rank == 1) *nowhere = 1;
}

__attribute__((noinline)) static int descend(int depth) {
  volatile char frame[256] = {0};
  return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}
ENDLESS(one_overflows_its_stack) {
  if (rank == 1) value = descend(0);
}

/* Puts new processes in the places of the dead, for ever, and prints "whole" each time that all are there. */
static MPI_Comm with_replacements(MPI_Comm broken) {
  MPI_Comm survivors, family, merged, whole;
  int place = 0, total = 0;
  MPI_Comm_get_parent(&family);
  if (broken != MPI_COMM_NULL) {
    MPIX_Comm_revoke(broken);
    OK(MPIX_Comm_shrink(broken, &survivors));
    OK(MPI_Comm_spawn(arguments[0], arguments + 1, 1, MPI_INFO_NULL, 0, survivors, &family,
                      MPI_ERRCODES_IGNORE));
    place = rank_in(broken);
  }
  OK(MPI_Intercomm_merge(family, broken == MPI_COMM_NULL, &merged));
  OK(MPI_Allreduce(&place, &total, 1, MPI_INT, MPI_SUM, merged));
  if (broken == MPI_COMM_NULL) place = size_of(merged) * (size_of(merged) - 1) / 2 - total;
  OK(MPI_Comm_split(merged, 0, place, &whole));
  OK(MPI_Comm_set_errhandler(whole, MPI_ERRORS_RETURN));
  return whole;
}

SCENARIO(heals, .by_hand = true) {
  MPI_Comm parent;
  MPI_Comm_get_parent(&parent);
  for (MPI_Comm comm = parent == MPI_COMM_NULL ? WORLD : with_replacements(MPI_COMM_NULL);;
       comm = with_replacements(comm)) {
    MPIX_Comm_agree(comm, &value);
    if (rank_in(comm) == 0) puts("whole");
    fflush(stdout);
    receive(MPI_ANY_SOURCE, 0, comm);
  }
}
