/* What the failure-free benchmarks share. */
#pragma once

#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kib = 1024, mib = kib * kib, batches = 5 };
#define WORLD MPI_COMM_WORLD

static int rank, size;
static double shortest_batch = 0.01; /* seconds */

static inline void begin(int* argc, char*** argv) {
  MPI_Init(argc, argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
}

static inline char* filled_buffer(size_t bytes) {
  double* values = aligned_alloc(4096, bytes);
  for (size_t i = 0; i < bytes / sizeof *values; ++i) values[i] = i;
  return (char*)values;
}

static inline double slowest_time(void (*step)(int), int bytes, long repeats) {
  MPI_Barrier(WORLD);
  double seconds = -MPI_Wtime();
  for (long i = 0; i < repeats; ++i) step(bytes);
  seconds += MPI_Wtime();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, WORLD);
  return seconds;
}

static inline int ascending(const void* a, const void* b) {
  const double x = *(const double*)a, y = *(const double*)b;
  return (x > y) - (x < y);
}

static inline long repeats_in_a_batch(void (*step)(int), int bytes) {
  long repeats = 1;
  slowest_time(step, bytes, 2);
  while (slowest_time(step, bytes, repeats) < shortest_batch) repeats *= 2;
  return repeats;
}

/* The median of several batches. One step holds `operations` operations. */
static inline void measure(const char* name, void (*step)(int), int bytes, int operations) {
  double seconds[batches];
  const long repeats = repeats_in_a_batch(step, bytes);
  for (int i = 0; i < batches; ++i) seconds[i] = slowest_time(step, bytes, repeats);
  qsort(seconds, batches, sizeof *seconds, ascending);
  if (rank == 0) printf("%s %.4f\n", name, seconds[batches / 2] / repeats / operations * 1e6);
  fflush(stdout);
}
