/* Short pieces of MPI work whose answers are known beforehand. A call that reports success with other data,
 * or an error that no fault explains, prints a line that begins with "wrong" and aborts. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* Ints in a buffer: enough to leave the eager protocols of every transport. */
enum { buffer_length = 1 << 17 };

struct buffers {
  int out[buffer_length], in[buffer_length];
};

struct round {
  MPI_Comm comm;
  uint64_t seed; /* the same at all ranks; it chooses the exercise, its sizes and its data */
  bool heals;    /* in a body of troupe_heal, which makes no call of ULFM */
  struct buffers* memory;
};

/* Collective. False if a member's death or a revocation has spoiled it, and `comm` is revoked then. */
bool exercise(struct round round);
/* The other side of the exercise that spawns. */
void exercise_as_child(MPI_Comm parents);

/* Tells all survivors alike whether things have gone well at all of them. */
bool agree(MPI_Comm comm, bool is_well);
/* Whether the call has succeeded. An error must be one of a fault. */
#define SUCCEEDS(call) succeeds((call), #call)
bool succeeds(int code, const char* call);
#define REQUIRE(condition) require((condition), #condition, __func__)
void require(bool holds, const char* claim, const char* function);

uint64_t mix(uint64_t state, uint64_t news);
/* Starts more processes of this program, with `role` as their argument. Gives an error code. */
int spawn(char* role, int count, MPI_Comm parents, MPI_Comm* children);
