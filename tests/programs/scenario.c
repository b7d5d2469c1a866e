#include "scenario.h"

#include <time.h>

int rank, size;
char** arguments;

static struct scenario* scenarios;

void add_scenario(struct scenario* entry) {
  struct scenario** end = &scenarios;
  while (*end) end = &(*end)->next;
  *end = entry;
}

void check(bool holds, const char* claim, const char* file, int line) {
  if (holds) return;
  printf("FAIL at rank %d, %s:%d: %s\n", rank, file, line, claim);
  fflush(stdout);
  MPI_Abort(WORLD, 1);
}

void check_equal(long long actual, long long expected, const char* claim, const char* file, int line) {
  if (actual == expected) return;
  char text[1024];
  snprintf(text, sizeof text, "%s is %lld, not %lld", claim, actual, expected);
  check(false, text, file, line);
}

int rank_in(MPI_Comm comm) {
  int result = 0;
  OK(MPI_Comm_rank(comm, &result));
  return result;
}

int size_of(MPI_Comm comm) {
  int result = 0;
  OK(MPI_Comm_size(comm, &result));
  return result;
}

bool is_ok_or_fault(int code) {
  return code == MPI_SUCCESS || code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_REVOKED;
}

void die(void) {
  for (;;) raise(SIGKILL);
}

void die_in(long microseconds) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  const struct itimerspec when = {.it_value = {microseconds / 1000000, microseconds % 1000000 * 1000 + 1}};
  timer_t timer = NULL;
  OK(timer_create(CLOCK_MONOTONIC, &event, &timer));
  OK(timer_settime(timer, 0, &when, NULL));
}

void await_failures(MPI_Comm comm, int count) {
  for (int known = 0; known < count;) {
    MPI_Group failed = MPI_GROUP_NULL;
    OK(MPIX_Comm_get_failed(comm, &failed));
    OK(MPI_Group_size(failed, &known));
    OK(MPI_Group_free(&failed));
  }
}

void lose_rank(int victim) {
  enum { last_call = 32767 };
  if (rank == victim) {
    for (int other = 0; other < size; ++other) {
      if (other != victim) MPI_Recv(NULL, 0, MPI_INT, other, last_call, WORLD, MPI_STATUS_IGNORE);
    }
    die();
  }
  OK(MPI_Send(NULL, 0, MPI_INT, victim, last_call, WORLD));
  EQUAL(MPI_Recv(NULL, 0, MPI_INT, victim, last_call, WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
}

/* A pair of processes moves from TCP to UCX during its first few exchanges, and a short scenario would be
 * over by then. A peer that is done may already have died, so errors are not checked. */
static void warm_up(void) {
  enum { rounds = 30, tag = 32766 };
  for (int round = 0; round < rounds; ++round) {
    for (int distance = 1; distance < size; ++distance) {
      MPI_Sendrecv(NULL, 0, MPI_INT, (rank + distance) % size, tag, NULL, 0, MPI_INT,
                   (rank + size - distance) % size, tag, WORLD, MPI_STATUS_IGNORE);
    }
  }
}

static void play(const struct scenario* entry) {
  if (!entry->bare) {
    int provided = 0;
    OK(MPI_Init_thread(NULL, NULL, entry->threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided));
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    rank = rank_in(WORLD);
    size = size_of(WORLD);
    if (getenv("SCENARIO_WARM_UP")) warm_up();
  }
  entry->body();
  if (!entry->bare) OK(MPI_Finalize());
  puts("PASS");
}

int main(int argc, char** argv) {
  arguments = argv;
  for (const struct scenario* entry = scenarios; entry; entry = entry->next) {
    if (argc == 1 && !entry->by_hand) {
      printf("%s %d %d %d %s\n", entry->name, entry->ranks, entry->deaths, entry->networked,
             entry->flags ? entry->flags : "");
    } else if (argc > 1 && strcmp(argv[1], entry->name) == 0) {
      play(entry);
      return 0;
    }
  }
  if (argc > 1) fprintf(stderr, "no scenario is named %s\n", argv[1]);
  return argc > 1;
}
