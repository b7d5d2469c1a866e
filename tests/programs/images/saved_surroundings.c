/* What a rank has from its host and from mpiexec's caller when mpiexec --heal saves it. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "gates.h"

static void append_line(const char* name, const char* line) {
  FILE* file = fopen(name, "a");
  CHECK(file != NULL);
  fprintf(file, "%s\n", line);
  EQUAL(fclose(file), 0);
}

/* Each rank appends to the file that the variable of that name gives, if there is one. */
static void append_to_chosen(const char* variable) {
  char name[64];
  snprintf(name, sizeof name, "%s_%d", variable, rank);
  if (getenv(name) != NULL) append_line(getenv(name), variable);
}

SCENARIO(appends, .by_hand = true) {
  append_to_chosen("BEFORE");
  wait_at("first");
  append_to_chosen("BETWEEN");
  wait_at("second");
  append_to_chosen("AFTER");
}

static volatile sig_atomic_t is_told_to_end;

static void end_at_once(int number) { _exit(number == SIGTERM ? 0 : 1); }
static void end_soon(int number) { is_told_to_end = number; }

/* It answers SIGTERM as $ON_SIGTERM says. Ending early counts as a success, as in many solvers. */
SCENARIO(is_terminated, .by_hand = true) {
  const char* const gates[] = {"first", "second"};
  const char* answer = getenv("ON_SIGTERM");
  if (answer != NULL && strcmp(answer, "exit") == 0) signal(SIGTERM, end_at_once);
  if (answer != NULL && strcmp(answer, "finalize") == 0) signal(SIGTERM, end_soon);
  for (int step = 0, must_end = 0; step < 2 && !must_end; ++step) {
    if (rank == 0) append_line("steps", gates[step]);
    announce(gates[step]);
    while (!is_open(gates[step]) && !is_told_to_end) usleep(2000);
    OK(MPI_Allreduce(&(int){is_told_to_end}, &must_end, 1, MPI_INT, MPI_MAX, WORLD));
  }
}

static void read_exactly(int file, const char* expected) {
  char text[16] = "";
  for (size_t at = 0; rank == 0 && at < strlen(expected); ++at) EQUAL(read(file, &text[at], 1), 1);
  CHECK(rank != 0 || strcmp(text, expected) == 0);
}

/* Descriptor 7 holds "abcd". */
SCENARIO(reads_a_descriptor, .by_hand = true) {
  wait_at("first");
  const int file = getenv("THROUGH_A_DUPLICATE") != NULL ? dup(7) : 7;
  read_exactly(file, "ab");
  wait_at("second");
  read_exactly(file, "cd");
  if (rank == 0) EQUAL(read(file, &(char){0}, 1), 0);
  wait_at("third");
  if (rank == 0) EQUAL(read(file, &(char){0}, 1), 0);
  wait_at("fourth");
}

/* The last rank holds it at the first gate, and the first rank's image has the memory. */
SCENARIO(has_a_mutex_in_a_window, .by_hand = true) {
  MPI_Win window;
  pthread_mutex_t* mutex = NULL;
  OK(MPI_Win_allocate_shared(rank == 0 ? sizeof(pthread_mutex_t) : 0, 1, MPI_INFO_NULL, WORLD, &mutex,
                             &window));
  OK(MPI_Win_shared_query(window, 0, &(MPI_Aint){0}, &(int){0}, &mutex));
  if (rank == size - 1) {
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
    EQUAL(pthread_mutex_init(mutex, &kind), 0);
    EQUAL(pthread_mutex_lock(mutex), 0);
  }
  wait_at("first");
  if (rank == size - 1) EQUAL(pthread_mutex_unlock(mutex), 0);
  wait_at("second");
  EQUAL(pthread_mutex_lock(mutex), 0);
  EQUAL(pthread_mutex_unlock(mutex), 0);
  OK(MPI_Win_free(&window));
}

/* The test has made latest a link to archive. */
SCENARIO(replaces_a_link, .by_hand = true) {
  wait_at("first");
  if (rank == 0) EQUAL(unlink("latest"), 0);
  if (rank == 0) EQUAL(mkdir("latest", 0755), 0);
  OK(MPI_Barrier(WORLD));
  if (rank == 1) append_line("latest/result", "new");
  wait_at("second");
}

/* It writes every page of its $MEBIBYTES all the time, so a fork of it soon shares none. */
SCENARIO(fills_memory, .by_hand = true) {
  enum { stride = 4096 / sizeof(long) };
  const size_t count = (strtoul(getenv("MEBIBYTES"), NULL, 10) << 20) / sizeof(long);
  long *numbers = calloc(count, sizeof(long)), round = 0;
  const char* const gates[] = {"first", "second"};
  for (int gate = 0; gate < 2; ++gate) {
    for (const long first = round; round == first || !is_open(gates[gate]); ++round) {
      for (size_t at = 0; at < count; at += stride) EQUAL(numbers[at]++, round);
      if (round == first) announce(gates[gate]);
    }
  }
  free(numbers);
}
