/* Heat spreading over a square plate, of which each rank has some rows. It heals: kill any of its processes,
 * and it prints the same checksum. With --checkpoint-dir it resumes on any number of ranks. The lines marked
 * "heal" are all that this takes.
 *
 *   mpiexec -n 4 --spares 1 heat 20000 */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <troupe/heal.h> /* heal */

enum { width = 512, steps_between_checkpoints = 100 };
typedef double row[width];

/* Rows 0 and `rows + 1` mirror the neighbours' edges, or are the plate's own. */
static void exchange_edges(row* plate, int rows, int above, int below, MPI_Comm comm) {
  MPI_Sendrecv(plate[1], width, MPI_DOUBLE, above, 0, plate[rows + 1], width, MPI_DOUBLE, below, 0, comm,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv(plate[rows], width, MPI_DOUBLE, below, 0, plate[0], width, MPI_DOUBLE, above, 0, comm,
               MPI_STATUS_IGNORE);
}

static void diffuse(row* plate, int rows) {
  row above, old;
  memcpy(above, plate[0], sizeof above);
  for (int y = 1; y <= rows; ++y) {
    memcpy(old, plate[y], sizeof old);
    for (int x = 1; x < width - 1; ++x)
      plate[y][x] = (above[x] + plate[y + 1][x] + old[x - 1] + old[x + 1]) / 4;
    memcpy(above, old, sizeof above);
  }
}

/* Of the bits, so it is the same for any number of ranks. */
static void print_checksum(row* plate, int rows, int rank, MPI_Comm comm) {
  uint64_t own = 0, sum = 0;
  for (int y = 1; y <= rows; ++y) {
    for (int x = 0; x < width; ++x) {
      uint64_t bits = 0;
      memcpy(&bits, &plate[y][x], sizeof bits);
      own += bits;
    }
  }
  MPI_Reduce(&own, &sum, 1, MPI_UINT64_T, MPI_SUM, 0, comm);
  if (rank == 0) printf("checksum %" PRIu64 "\n", sum);
  fflush(stdout);
}

static void solve(MPI_Comm comm, void* argument) {
  const long steps = *(const long*)argument;
  int rank = 0, size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const int first = rank * width / size, rows = (rank + 1) * width / size - first;
  const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL, below = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;

  static row plate[width + 2];
  for (int y = 0; y < rows + 2; ++y) {
    for (int x = 0; x < width; ++x) plate[y][x] = x == 0 || (y == 0 && rank == 0) ? 100 : 20;
  }
  long step = 0;
  troupe_keep_shared("step", &step, sizeof step);                                /* heal */
  troupe_keep_block("plate", plate[1], rows * sizeof(row), first * sizeof(row)); /* heal */
  while (step < steps) {
    exchange_edges(plate, rows, above, below, comm);
    diffuse(plate, rows);
    ++step;
    if (step % steps_between_checkpoints == 0) troupe_checkpoint(); /* heal */
  }
  print_checksum(plate, rows, rank, comm);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  char* end = NULL;
  long steps = argc == 2 ? strtol(argv[1], &end, 10) : -1;
  if (steps < 0 || end == argv[1] || *end != '\0' || size > width) {
    if (rank == 0) fprintf(stderr, "usage: heat STEPS, on at most %d ranks\n", width);
    MPI_Finalize();
    return 2;
  }
  troupe_heal(solve, &steps, MPI_INFO_NULL); /* heal: instead of solve(MPI_COMM_WORLD, &steps) */
  return MPI_Finalize();
}
