/* Agreement, on one host through the members' pages and across hosts through the supervisors. */
#include <pthread.h>

#include "family.h"

SCENARIO(many_agreements_are_in_flight_on_two_communicators, .ranks = 3, .networked = true) {
  enum { count = 300 };
  MPI_Comm other;
  MPI_Request requests[count];
  int flags[count];
  OK(MPI_Comm_dup(WORLD, &other));
  for (int pass = 0; pass < 3; ++pass) {
    int flag = ~(1 << rank);
    if (rank != 0) OK(MPIX_Comm_agree(other, &flag));
    for (int index = 0; index < count; ++index) {
      flags[index] = rank == index % size ? index + pass : -1;
      OK(MPIX_Comm_iagree(WORLD, &flags[index], &requests[index]));
    }
    if (rank == 0) OK(MPIX_Comm_agree(other, &flag));
    EQUAL(flag, ~7);
    OK(MPI_Waitall(count, requests, MPI_STATUSES_IGNORE));
    for (int index = 0; index < count; ++index) EQUAL(flags[index], index + pass);
  }
}

SCENARIO(too_many_agreements_in_flight_are_refused, .ranks = 2) {
  enum { limit = 4096 };
  static MPI_Request requests[limit + 1];
  int flag = 1;
  if (rank == 1) OK(MPI_Barrier(WORLD));
  for (int index = 0; index < limit; ++index) OK(MPIX_Comm_iagree(WORLD, &flag, &requests[index]));
  if (rank == 0) {
    EQUAL(MPIX_Comm_iagree(WORLD, &flag, &requests[limit]), MPI_ERR_OTHER);
    OK(MPI_Barrier(WORLD));
  }
  OK(MPI_Waitall(limit, requests, MPI_STATUSES_IGNORE));
  OK(MPI_Barrier(WORLD));
  OK(MPIX_Comm_agree(WORLD, &flag));
}

SCENARIO(a_vote_outlives_its_voter, .ranks = 3, .deaths = 1) {
  int flag = rank == 2 ? 5 : 7;
  MPI_Request request;
  if (rank == 2) {
    OK(MPIX_Comm_iagree(WORLD, &flag, &request));
    die();
  }
  await_failures(WORLD, 1);
  /* Until its page has been given back. */
  usleep(50000);
  OK(MPIX_Comm_agree(WORLD, &flag));
  EQUAL(flag, 5);
  EQUAL(MPIX_Comm_agree(WORLD, &flag), MPIX_ERR_PROC_FAILED);
}

SCENARIO(a_member_that_finalizes_is_not_awaited, .ranks = 3, .networked = true) {
  int flag = 6 + rank;
  /* Until the others sleep. */
  if (rank == 2) usleep(50000);
  if (rank == 2) return;
  EQUAL(MPIX_Comm_agree(WORLD, &flag), MPIX_ERR_PROC_FAILED);
  EQUAL(flag, 6);
}

SCENARIO(a_member_that_finalizes_can_be_acknowledged, .ranks = 3, .networked = true) {
  int flag = 1, acknowledged = 0, first = 0, absentee = -1;
  MPI_Group failed, everyone;
  if (rank == 2) return;
  for (int round = 0; round < 2; ++round) EQUAL(MPIX_Comm_agree(WORLD, &flag), MPIX_ERR_PROC_FAILED);
  OK(MPIX_Comm_get_failed(WORLD, &failed));
  OK(MPI_Comm_group(WORLD, &everyone));
  OK(MPI_Group_translate_ranks(failed, 1, &first, everyone, &absentee));
  EQUAL(absentee, 2);
  OK(MPIX_Comm_ack_failed(WORLD, 3, &acknowledged));
  EQUAL(acknowledged, 1);
  OK(MPIX_Comm_agree(WORLD, &flag));
  OK(MPI_Group_free(&failed));
  OK(MPI_Group_free(&everyone));
}

SCENARIO(a_child_that_finalizes_is_not_awaited, .ranks = 2, .deaths = -1, .networked = true) {
  MPI_Comm family = family_with(1, NULL, NULL);
  if (parent() != MPI_COMM_NULL) return;
  int flag = 1;
  EQUAL(MPIX_Comm_agree(family, &flag), MPIX_ERR_PROC_FAILED);
}

/* The parent hears of the child's end before it has made its own copy, and then frees all else. */
SCENARIO(a_member_that_ended_before_the_communicator_was_made_is_not_awaited, .ranks = 1, .deaths = -1) {
  MPI_Comm family = family_with(1, NULL, NULL), both, copy, other;
  MPI_Request request;
  int child = getpid(), flag = 1;
  OK(MPI_Intercomm_merge(family, parent() != MPI_COMM_NULL, &both));
  OK(MPI_Bcast(&child, 1, MPI_INT, 1, both));
  if (child == getpid()) OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, both, MPI_STATUS_IGNORE));
  OK(MPIX_Comm_ishrink(both, &copy, &request));
  if (child != getpid()) OK(MPI_Send(NULL, 0, MPI_INT, 1, 0, both));
  while (child != getpid() && kill(child, 0) == 0) usleep(1000);
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  if (child == getpid()) return;
  OK(MPI_Comm_free(&both));
  OK(MPI_Comm_free(&family));
  OK(MPIX_Comm_shrink(SELF, &other));
  OK(MPI_Comm_free(&other));
  EQUAL(size_of(copy), 2);
  EQUAL(MPIX_Comm_agree(copy, &flag), MPIX_ERR_PROC_FAILED);
}

/* Two jobs run this, and the second has a further argument. Its rank 0 is in MPI_Finalize until rank 1 has
 * heard that the agreement is over. */
SCENARIO(a_member_of_another_job_finalizes, .by_hand = true) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm with[2];
  int flag = 1;
  if (arguments[2]) {
    if (rank == 1) OK(MPI_Barrier(WORLD));
    OK(MPI_Comm_connect(arguments[2], MPI_INFO_NULL, 0, SELF, with));
    if (rank == 0) OK(MPI_Barrier(WORLD));
    if (rank == 1) OK(MPI_Barrier(with[0]));
    return;
  }
  OK(MPI_Open_port(MPI_INFO_NULL, port));
  puts(port);
  for (int index = 0; index < 2; ++index) OK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, SELF, &with[index]));
  EQUAL(MPIX_Comm_agree(with[0], &flag), MPIX_ERR_PROC_FAILED);
  OK(MPI_Barrier(with[1]));
}

SCENARIO(a_slow_reader_finds_every_vote, .ranks = 3) {
  MPI_Comm pair;
  MPI_Request request;
  int flag = 8 + rank, other = 1;
  OK(MPI_Comm_split(WORLD, rank == 0, 0, &pair));
  OK(MPIX_Comm_iagree(WORLD, &flag, &request));
  if (rank == 0) usleep(50000);
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  EQUAL(flag, 8);
  for (int round = 0; round < 100; ++round) OK(MPIX_Comm_agree(pair, &other));
}

SCENARIO(survivors_decide_alike_whenever_members_die, .ranks = 6, .deaths = 3, .networked = true) {
  MPI_Comm comm;
  unsigned long long history = 0, others = 0;
  OK(MPI_Comm_dup(WORLD, &comm));
  OK(MPIX_Comm_agree(comm, &(int){1}));
  srand(getpid());
  if (rank % 2 == 0) die_in(1 + rand() % 3000);
  for (int round = 0; size_of(comm) > 3; ++round) {
    int flag = ~(1 << rank), acknowledged = 0;
    const int code = MPIX_Comm_agree(comm, &flag);
    history = (history * 31 + (unsigned)flag) * 31 + code;
    if (round % 2 == 0) OK(MPIX_Comm_ack_failed(comm, size, &acknowledged));
    if (round % 5 != 0) continue;
    MPI_Comm survivors;
    OK(MPIX_Comm_shrink(comm, &survivors));
    OK(MPI_Comm_free(&comm));
    comm = survivors;
    history = history * 31 + size_of(comm);
  }
  OK(MPI_Allreduce(&history, &others, 1, MPI_UNSIGNED_LONG_LONG, MPI_BOR, comm));
  CHECK(history == others);
}

static void* leave_at_once(void* unused) {
  OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
  return unused;
}

SCENARIO(the_end_of_a_thread_is_no_death, .ranks = 2, .bare = true) {
  int provided = 0, flag = 1;
  pthread_t thread;
  OK(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided));
  EQUAL(pthread_create(&thread, NULL, leave_at_once, NULL), 0);
  EQUAL(pthread_join(thread, NULL), 0);
  usleep(50000);
  OK(MPIX_Comm_agree(WORLD, &flag));
  OK(MPI_Finalize());
}
