/* images MIB: an ordinary program for images.py, whose ranks keep changing that much memory each.
 * It prints how long one memcpy of it takes, and then the time of each sweep, until a file named "stop"
 * exists. */
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static double time_of_memcpy(const void* from, size_t bytes) {
  /* Through a pointer, or the compiler would drop copies that nobody reads. */
  void* (*volatile copy_bytes)(void*, const void*, size_t) = memcpy;
  char* copy = malloc(bytes);
  copy_bytes(copy, from, bytes);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  copy_bytes(copy, from, bytes);
  const double seconds = MPI_Wtime() - start;
  free(copy);
  return seconds;
}

int main(int argc, char** argv) {
  enum { words_in_a_step = 1 << 17 };
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const size_t steps = strtoul(argv[1], NULL, 10), count = steps * words_in_a_step;
  size_t* words = malloc(count * sizeof *words);
  for (size_t i = 0; i < count; ++i) words[i] = i * 0x9e3779b97f4a7c15U + rank;
  const double seconds = time_of_memcpy(words, count * sizeof *words);
  if (rank == 0) printf("%f\n", seconds);

  double start = MPI_Wtime();
  for (int is_over = 0; !is_over;) {
    for (size_t i = 0; i < count; ++i) words[i] += words[i] >> 7;
    is_over = access("stop", F_OK) == 0;
    MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    const double end = MPI_Wtime();
    if (rank == 0) printf("%f\n", end - start);
    fflush(stdout);
    start = end;
  }
  free(words);
  return MPI_Finalize();
}
