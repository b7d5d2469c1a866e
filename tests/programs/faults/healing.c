/* troupe_heal. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "attempts.h"

enum { rounds = 12, cells = 50000 };

/* The fault that `count` injects in each round, and the round that its last attempt started from. */
static void (*inject)(MPI_Comm comm, int round);
static int first_round = -1;

/* Each round passes every rank's cells on to the next rank, and adds one. */
static void count(MPI_Comm comm) {
  EQUAL(first_round, -1);
  EQUAL(size_of(comm), size);
  EQUAL(rank_in(comm), rank);
  int round = 0;
  int* values = troupe_scratch(cells * sizeof *values);
  for (int cell = 0; cell < cells; ++cell) values[cell] += rank * cells + cell;
  OK(troupe_keep("round", &round, sizeof round));
  OK(troupe_keep("values", values, cells * sizeof *values));
  first_round = round;
  while (round < rounds) {
    OK(MPI_Sendrecv_replace(values, cells, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0, comm,
                            MPI_STATUS_IGNORE));
    for (int cell = 0; cell < cells; ++cell) ++values[cell];
    if (inject) inject(comm, round);
    OK(MPI_Barrier(WORLD));
    if (++round % 2 == 0) OK(troupe_checkpoint());
  }
  const int origin = (rank + rounds * size - rounds) % size;
  for (int cell = 0; cell < cells; ++cell) EQUAL(values[cell], origin * cells + cell + rounds);
}

/* Gives the round that the last attempt started from. */
static int heal_through(void (*fault)(MPI_Comm, int)) {
  inject = fault;
  OK(heal(count));
  return first_round;
}

SCENARIO(without_faults_the_body_runs_once, .ranks = 3, .flags = "--spares 2", .networked = true) {
  EQUAL(heal_through(NULL), 0);
  EQUAL(attempt, 0);
  EQUAL(troupe_heal(count_and_run, NULL, MPI_INFO_NULL), MPI_ERR_OTHER);
  EQUAL(troupe_checkpoint(), MPI_ERR_OTHER);
  CHECK(troupe_scratch(1) == NULL);
}

static void each_rank_dies_in_turn(MPI_Comm comm, int round) {
  (void)comm;
  if (attempt == rank && round == 2 * rank + 3) die();
}

SCENARIO(every_rank_is_replaced, .ranks = 4, .networked = true) {
  EQUAL(heal_through(each_rank_dies_in_turn), 8);
}

/* The spares are there, or still starting, or not yet asked for. */
static void die_at_any_stage_of_the_spares(MPI_Comm comm, int round) {
  (void)comm;
  if (round != 3 || attempt == 30 || rank != attempt % size) return;
  usleep(attempt * 1500);
  die();
}

SCENARIO(spares_take_over, .ranks = 3, .flags = "--spares 1", .networked = true) {
  EQUAL(heal_through(die_at_any_stage_of_the_spares), 2);
  EQUAL(attempt, 30);
}

static void all_die_at_once(MPI_Comm comm, int round) {
  OK(MPI_Barrier(comm));
  if (attempt == 0 && round == 3) die();
}

SCENARIO(a_checkpoint_outlives_all_ranks, .ranks = 4, .flags = "--checkpoint-copies 0", .networked = true) {
  EQUAL(heal_through(all_die_at_once), 2);
}

SCENARIO(what_was_made_before_the_body_works_after_a_failure, .ranks = 4, .networked = true) {
  MPI_Comm half;
  MPI_Win window;
  MPI_Request pending;
  int *exposed = NULL, got = -1, sent = -1;
  OK(MPI_Comm_split(WORLD, rank / 2, -rank, &half));
  OK(MPI_Win_allocate(sizeof *exposed, 1, MPI_INFO_NULL, half, &exposed, &window));
  *exposed = rank;
  OK(MPI_Irecv(&sent, 1, MPI_INT, rank ^ 1, 7, WORLD, &pending));
  const double start = MPI_Wtime();
  heal_through(each_rank_dies_in_turn);
  OK(MPI_Send(&rank, 1, MPI_INT, rank ^ 1, 7, WORLD));
  OK(MPI_Wait(&pending, MPI_STATUS_IGNORE));
  OK(MPI_Win_fence(0, window));
  OK(MPI_Get(&got, 1, MPI_INT, rank % 2, 0, 1, MPI_INT, window));
  OK(MPI_Win_fence(0, window));
  CHECK(got == (rank ^ 1) && sent == (rank ^ 1) && MPI_Wtime() > start);
  OK(MPI_Win_free(&window));
}

static void* wait_for_a_message(void* comm) {
  MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, *(MPI_Comm*)comm, MPI_STATUS_IGNORE);
  CHECK(attempt == 1);
  return NULL;
}

static void die_while_a_thread_waits(MPI_Comm comm) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, wait_for_a_message, &comm));
  OK(troupe_checkpoint());
  if (attempt == 0 && rank == 1) die();
  OK(MPI_Barrier(comm));
  OK(MPI_Send(NULL, 0, MPI_INT, (rank + 1) % size, 1, comm));
  OK(pthread_join(thread, NULL));
}

SCENARIO(no_thread_sees_a_failure, .ranks = 3, .threads = true, .flags = "--with-ft ulfm") {
  OK(heal(die_while_a_thread_waits));
}

static void keep_the_time(MPI_Comm comm) {
  double latest = 0;
  OK(troupe_keep("latest", &latest, sizeof latest));
  CHECK(MPI_Wtime() >= latest);
  if (attempt > 0) return;
  usleep(200000);
  latest = MPI_Wtime();
  OK(troupe_checkpoint());
  MPIX_Comm_revoke(comm);
}

SCENARIO(time_does_not_go_back, .ranks = 1) { OK(heal(keep_the_time)); }

static void crash_once_after_each_checkpoint(MPI_Comm comm, int round) {
  if (rank_in(comm) == 1 && round == first_round + 2) raise(SIGUSR1);
}

SCENARIO(crashes_with_progress_between_them_are_healed, .ranks = 2, .flags = "--crash-limit 2") {
  heal_through(crash_once_after_each_checkpoint);
  EQUAL(attempt, rounds / 2 - 1);
}

static void kill_rank_1_often(MPI_Comm comm) {
  if (rank_in(comm) == 1 && attempt < 20) raise(attempt % 2 ? SIGKILL : SIGTERM);
}

SCENARIO(kills_weigh_less_than_crashes, .ranks = 2) { OK(heal(kill_rank_1_often)); }

static void keep_a_name_late(MPI_Comm comm) {
  int late = attempt == 0 ? 42 : 0;
  OK(troupe_checkpoint());
  OK(troupe_keep("late", &late, sizeof late));
  EQUAL(late, 42);
  OK(troupe_checkpoint());
  if (attempt == 0) MPIX_Comm_revoke(comm);
}

SCENARIO(a_checkpoint_carries_what_is_not_yet_named, .ranks = 1) {
  OK(heal(keep_a_name_late));
  EQUAL(attempt, 1);
}

static void keep_another_size(MPI_Comm comm) {
  char memory[8] = "kept";
  EQUAL(troupe_keep(NULL, memory, 1), MPI_ERR_ARG);
  EQUAL(troupe_keep("text", NULL, 1), MPI_ERR_BUFFER);
  EQUAL(troupe_keep("text", memory, 8 - attempt), attempt == 0 ? MPI_SUCCESS : MPI_ERR_SIZE);
  if (attempt > 0) return;
  OK(troupe_checkpoint());
  if (rank == 1) MPIX_Comm_revoke(comm);
}

SCENARIO(a_revocation_rolls_back_and_sizes_must_fit, .ranks = 2) {
  OK(heal(keep_another_size));
  EQUAL(attempt, 1);
}

static void give_up_at_rank_1(MPI_Comm comm) {
  MPI_Comm others;
  OK(MPI_Comm_split(comm, rank == 1, 0, &others));
  if (rank == 1) {
    OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE));
    OK(MPI_Recv(NULL, 0, MPI_INT, 2, 0, comm, MPI_STATUS_IGNORE));
    OK(troupe_give_up());
    return;
  }
  OK(MPI_Send(NULL, 0, MPI_INT, 1, 0, comm));
  EQUAL(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, others, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  EQUAL(troupe_checkpoint(), MPI_ERR_OTHER);
}

SCENARIO(a_rank_that_gives_up_ends_the_body_everywhere, .ranks = 3, .networked = true) {
  EQUAL(heal(give_up_at_rank_1), MPI_ERR_OTHER);
  OK(MPI_Barrier(WORLD));
}

static void take_a_checkpoint_alone(MPI_Comm comm) {
  if (rank_in(comm) == 0) EQUAL(troupe_checkpoint(), MPI_ERR_OTHER);
}

SCENARIO(a_checkpoint_that_not_all_take_is_an_error, .ranks = 2, .networked = true) {
  char path[] = "/tmp/troupe-open-XXXXXX";
  CHECK(mkstemp(path) >= 0);
  EQUAL(heal(take_a_checkpoint_alone), MPI_ERR_OTHER);
  EQUAL(unlink(path), 0);
}

/* -- For tests/jobs/healing.cpp ----------------------------------------------------------------------------
 */

/* Rank 1 dies in step 5 of each attempt. The further arguments say how, and what else the body does. */
static void die_in_the_same_step(MPI_Comm comm, void* unused) {
  (void)unused;
  const char *const how = arguments[2], *const behaviour = arguments[3];
  int step = 0, attempts = 0;
  OK(troupe_keep("step", &step, sizeof step));
  if (strstr(behaviour, "counts")) OK(troupe_keep("attempts", &attempts, sizeof attempts));
  ++attempts;
  if (strstr(behaviour, "talks")) OK(MPI_Barrier(comm));
  if (strstr(behaviour, "twice")) OK(troupe_checkpoint());
  for (;; ++step) {
    if (step % 2 == 0) OK(troupe_checkpoint());
    if (step == 5 && rank_in(comm) == 1) {
      puts("dying");
      if (strcmp(how, "exit") == 0) exit(0);
      raise(atoi(how));
    }
    OK(MPI_Barrier(comm));
  }
}

SCENARIO(a_death_recurs, .by_hand = true) {
  if (!strstr(arguments[3], "ignores")) OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL));
  EQUAL(troupe_heal(die_in_the_same_step, NULL, MPI_INFO_NULL), MPIX_ERR_PROC_FAILED);
}

/* The further argument says what rank 1 does instead of entering. */
SCENARIO(a_rank_never_enters, .by_hand = true) {
  if (rank == 1) {
    puts("leaving");
    if (strcmp(arguments[2], "exit") == 0) exit(0);
    if (strcmp(arguments[2], "kill") == 0) die();
    return;
  }
  troupe_heal(count_and_run, NULL, MPI_INFO_NULL);
  CHECK(false);
}

SCENARIO(a_rank_dies_before_it_enters, .by_hand = true) {
  if (rank == 0 && mkdir("died", S_IRWXU) == 0) die();
  inject = NULL;
  OK(troupe_heal(count_and_run, &(void (*)(MPI_Comm)){count}, MPI_INFO_NULL));
}

/* A further argument makes it open a socket first. */
SCENARIO(each_rank_dies, .by_hand = true) {
  if (arguments[2] && strcmp(arguments[2], "socket") == 0) CHECK(socket(AF_UNIX, SOCK_STREAM, 0) >= 0);
  puts("in main");
  printf("from round %d\n", heal_through(each_rank_dies_in_turn));
}

static void run_commands(MPI_Comm comm, int round) {
  (void)comm;
  if (round == 2 * attempt + 3 && rank == 0 && arguments[2 + attempt]) {
    EQUAL(system(arguments[2 + attempt]), 0);
    pause();
  }
}

/* Each further argument is a command that ends one attempt. */
SCENARIO(commands_end_attempts, .by_hand = true) {
  char text[MPI_MAX_ERROR_STRING];
  inject = run_commands;
  OK(MPI_Error_string(heal(count), text, &(int){0}));
  printf("from round %d: %s\n", first_round, text);
}

static void take_checkpoints_until_the_end(MPI_Comm comm) {
  int* checkpoints = troupe_scratch(sizeof *checkpoints);
  OK(troupe_keep("checkpoints", checkpoints, sizeof *checkpoints));
  if (rank == 0) printf("from checkpoint %d\n", *checkpoints);
  for (int is_over = 0; !is_over; usleep(2000)) {
    /* A line that comes twice is work that was lost. */
    if (++*checkpoints, rank == 0) printf("to checkpoint %d\n", *checkpoints);
    OK(troupe_checkpoint());
    is_over = access("end", F_OK) == 0;
    OK(MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_LAND, comm));
  }
}

SCENARIO(runs_until_the_end, .by_hand = true) { OK(heal(take_checkpoints_until_the_end)); }

/* The further arguments are a moment, and a command that loses the host of rank 1 then. */
static void lose_host_if(const char* moment) {
  if (attempt == 0 && rank == 1 && strcmp(arguments[2], moment) == 0) EQUAL(system(arguments[3]), 0);
}

static void print_results(MPI_Comm comm) {
  int has_printed = 0;
  OK(troupe_keep("has printed", &has_printed, sizeof has_printed));
  OK(MPI_Barrier(comm));
  lose_host_if("printing");
  if (has_printed++ == 0 && rank == 1) puts("first result");
  OK(troupe_checkpoint());
  lose_host_if("checkpointed");
  if (rank == 1) puts("last result");
  lose_host_if("finished");
}

SCENARIO(results_are_printed, .by_hand = true) {
  static char held_back[BUFSIZ];
  EQUAL(setvbuf(stdout, held_back, _IOFBF, sizeof held_back), 0);
  OK(heal(print_results));
}

static void sum_the_input(MPI_Comm comm) {
  long sum = 0;
  for (long number = 0, lines = 0; rank == 0 && scanf("%ld", &number) == 1; sum += number) {
    if (++lines == 20000 * (attempt + 1) && attempt < 3) die();
  }
  OK(MPI_Barrier(comm));
  if (rank == 0) printf("sum %ld\n", sum);
}

SCENARIO(the_body_reads_input, .by_hand = true) {
  CHECK(rank != 0 || scanf("%*d") == 0);
  OK(heal(sum_the_input));
}

/* The further argument is a seed. */
static void die_at_any_instant(MPI_Comm comm, int round) {
  (void)comm;
  srand(atoi(arguments[2]) * 1000 + attempt * 10 + rank);
  if (round == first_round && attempt < 8 && rand() % 2 == 0) die_in(1 + rand() % 3000);
  if (round == rounds - 1 && attempt < 8) rank == 0 ? die() : (void)pause();
}

SCENARIO(deaths_come_at_any_instant, .by_hand = true) {
  heal_through(die_at_any_instant);
  puts("healed");
}

/* -- For tests/jobs/checkpoints.cpp ------------------------------------------------------------------------
 */

static void limit_file_size(rlim_t bytes) {
  struct rlimit limit;
  EQUAL(getrlimit(RLIMIT_FSIZE, &limit), 0);
  limit.rlim_cur = bytes > 0 ? bytes : limit.rlim_max;
  EQUAL(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

/* Rank 1 cannot write checkpoints 3 to 5, nor the 7th, which is the last. */
static void write_through_a_shortage(MPI_Comm comm, void* unused) {
  (void)unused;
  troupe_keep("cells", troupe_scratch(cells), cells);
  for (int number = 1; number <= 7; ++number) {
    const bool is_short = number >= 3 && number != 6;
    if (rank == 1 && is_short) limit_file_size(cells);
    EQUAL(troupe_checkpoint(), is_short ? MPI_ERR_IO : MPI_SUCCESS);
    limit_file_size(0);
  }
  OK(MPI_Barrier(comm));
  MPI_Abort(comm, 3);
}

SCENARIO(checkpoints_fail_for_a_while, .by_hand = true) {
  troupe_heal(write_through_a_shortage, NULL, MPI_INFO_NULL);
}

static void count_steps(MPI_Comm comm, void* unused) {
  (void)unused;
  int step = 0;
  OK(arguments[2] ? troupe_keep_block("step", &step, sizeof step, rank * sizeof step)
                  : troupe_keep("step", &step, sizeof step));
  printf("rank %d is at %d\n", rank_in(comm), step);
  OK(troupe_checkpoint());
}

/* With a further argument, it keeps the step as a block. */
SCENARIO(show_the_step, .by_hand = true) { OK(troupe_heal(count_steps, NULL, MPI_INFO_NULL)); }

/* By the environment, since a job resumes only with the arguments that it had. */
static void stop_in_round_6(MPI_Comm comm, int round) {
  const char* const how = getenv("HOW");
  if (round == 3 && strcmp(how, "heal and crash") == 0 && attempt == 0 && rank == 0) die();
  if (round != 6 || strcmp(how, "finish") == 0) return;
  OK(MPI_Barrier(comm));
  if (strstr(how, "crash")) MPI_Abort(comm, 3);
  puts("waiting");
  pause();
}

SCENARIO(resume_from_a_directory, .by_hand = true) {
  char text[MPI_MAX_ERROR_STRING];
  inject = stop_in_round_6;
  const int code = heal(count);
  OK(MPI_Error_string(code, text, &(int){0}));
  if (code != MPI_SUCCESS) printf("refused: %s\n", text);
  if (first_round >= 0) printf("from round %d\n", first_round);
}
