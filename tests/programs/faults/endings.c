/* The ways in which a job can end. tests/jobs judges mpiexec's messages and exit status. */
#include <pthread.h>
#include <semaphore.h>

#include "scenario.h"

static void start_plainly(void) {
  MPI_Init(NULL, NULL);
  rank = rank_in(WORLD);
}

SCENARIO(one_crashes_in_an_ordinary_program, .bare = true, .by_hand = true) {
  start_plainly();
  MPI_Barrier(WORLD);
  if (rank == 1) {
    puts("last words");
    die();
  }
  pause();
}

SCENARIO(one_leaves_before_finalize, .bare = true, .by_hand = true) {
  start_plainly();
  if (rank == 1) exit(0);
  MPI_Finalize();
}

SCENARIO(one_makes_a_fatal_error, .bare = true, .by_hand = true) {
  start_plainly();
  if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 99, 0, WORLD);
  pause();
}

SCENARIO(all_abort, .by_hand = true) {
  printf("usage from %d\n", rank);
  MPI_Barrier(WORLD);
  MPI_Abort(WORLD, 42);
}

SCENARIO(a_death_is_noticed, .by_hand = true) { lose_rank(size - 1); }

SCENARIO(a_death_is_not_noticed, .by_hand = true) {
  OK(MPI_Barrier(WORLD));
  if (rank == 1) die();
}

/* As a Python does with an uncaught exception. */
SCENARIO(a_survivor_gives_up, .by_hand = true) {
  if (rank == 2) die();
  EQUAL(MPI_Recv(NULL, 0, MPI_INT, rank + 1, 0, WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  EQUAL(rank, 1);
  MPI_Finalize();
  exit(3);
}

static void* hear_of_the_death(void* unused) {
  EQUAL(MPI_Recv(NULL, 0, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  return unused;
}

static void lose_a_thread(void) {
  if (rank == 2) die();
  pthread_t listener;
  EQUAL(pthread_create(&listener, NULL, hear_of_the_death, NULL), 0);
  EQUAL(pthread_join(listener, NULL), 0);
}

/* As the pool of mpi4py.futures does. */
SCENARIO(a_thread_gives_up, .threads = true, .by_hand = true) {
  lose_a_thread();
  sem_t result;
  sem_init(&result, 0, 0);
  if (rank == 0) sem_wait(&result);
}

/* Each rank outlasts several looks for a deadlock: one in MPI, and one outside. */
SCENARIO(the_others_go_on_without_a_thread, .threads = true, .by_hand = true) {
  lose_a_thread();
  if (rank == 0) EQUAL(MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE), MPI_SUCCESS);
  if (rank != 1) return;
  usleep(400000);
  EQUAL(MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD), MPI_SUCCESS);
}

static void* receive_for_ever(void* unused) {
  MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  return unused;
}

SCENARIO(one_exits_while_its_threads_wait, .threads = true, .by_hand = true) {
  pthread_t thread = 0;
  for (int count = 0; count < 3; ++count) OK(pthread_create(&thread, NULL, receive_for_ever, NULL));
  usleep(200000); /* Long enough for them to go to sleep. */
  exit(3);
}

SCENARIO(one_complains_after_finalize, .bare = true, .by_hand = true) {
  start_plainly();
  MPI_Finalize();
  exit(rank == 1 ? 5 : 0);
}

/* Needs no message between ranks, so it tests the supervisors whatever the transports do. */
SCENARIO(survivors_agree_on_the_dead, .by_hand = true) {
  int flag = 1;
  OK(MPIX_Comm_agree(WORLD, &flag));
  if (rank == 0 && arguments[3]) EQUAL(system(arguments[3]), 0);
  await_failures(WORLD, atoi(arguments[2]));
  MPI_Comm survivors;
  OK(MPIX_Comm_shrink(WORLD, &survivors));
  EQUAL(size_of(survivors), size - atoi(arguments[2]));
}

/* Two hosts exchange messages, and lose each other while their ranks are outside MPI. */
SCENARIO(hosts_part_while_their_ranks_compute, .by_hand = true) {
  int token = 0;
  if (rank > 0)
    OK(MPI_Sendrecv_replace(&token, 1, MPI_INT, 3 - rank, 0, 3 - rank, 0, WORLD, MPI_STATUS_IGNORE));
  OK(MPIX_Comm_agree(WORLD, &token));
  if (rank == 0) {
    EQUAL(system("cluster sever node2 node3"), 0);
    await_failures(WORLD, 1);
    EQUAL(system("touch verdict"), 0);
  }
  while (access("verdict", F_OK) != 0) usleep(10000);
}
