/* A test program is a set of scenarios, each of which is run as a job of its own:
 *
 *   SCENARIO(ring_passes_a_token, .ranks = 4) { ... }
 *
 * The body runs between MPI_Init and MPI_Finalize, with errors returned on both predefined communicators.
 * It passes if each survivor gets to the end, and mpiexec exits with 0.
 * `PROGRAM` lists its scenarios, and `mpiexec -n RANKS PROGRAM NAME` runs one. */
#pragma once

#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct scenario {
  const char* name;
  void (*body)(void);
  int ranks;
  int deaths;        /* how many fewer processes than `ranks` get to the end; negative if more do */
  bool threads;      /* asks for MPI_THREAD_MULTIPLE */
  bool bare;         /* the body starts and ends MPI itself */
  bool networked;    /* also run across hosts, over each network transport */
  bool by_hand;      /* not listed: a test in tests/jobs runs it, and judges how it ends */
  const char* flags; /* for mpiexec */
  struct scenario* next;
};

void add_scenario(struct scenario* entry);

#define SCENARIO(title, ...)                                                     \
  static void title(void);                                                       \
  __attribute__((constructor)) static void add_##title(void) {                   \
    static struct scenario entry = {.name = #title, .body = title, __VA_ARGS__}; \
    add_scenario(&entry);                                                        \
  }                                                                              \
  static void title(void)

#define WORLD MPI_COMM_WORLD

/* In MPI_COMM_WORLD. */
extern int rank, size;
/* The program, the scenario's name, and any further arguments. */
extern char** arguments;

void check(bool holds, const char* claim, const char* file, int line);
void check_equal(long long actual, long long expected, const char* claim, const char* file, int line);

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
#define EQUAL(actual, expected) check_equal((actual), (expected), #actual, __FILE__, __LINE__)
#define OK(call) check_equal((call), MPI_SUCCESS, #call, __FILE__, __LINE__)

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
bool is_ok_or_fault(int code);

__attribute__((noreturn)) void die(void);
/* Has the kernel kill this process wherever it then is. */
void die_in(long microseconds);
/* Returns once this rank knows of that many failures in `comm`. */
void await_failures(MPI_Comm comm, int count);
/* Kills `victim` of MPI_COMM_WORLD once all ranks have come here. Survivors return when they know of it. */
void lose_rank(int victim);
