/* Whether a long message moves while one of its two ranks computes. Prints "name microseconds" lines: the
 * time that the other rank's blocking call takes. */
#include "timing.h"

enum { message_bytes = 4 * mib, rounds = 9 };

static const double compute_seconds = 0.02;

/* `busy_rank` begins its half, and computes before it waits. With -1, neither computes. */
static void time_message(const char* name, char* data, int busy_rank) {
  double seconds[rounds];
  const int timed_rank = busy_rank == 1 ? 0 : 1;
  for (int round = 0; round < rounds; ++round) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Barrier(WORLD);
    const double start = MPI_Wtime();
    if (rank == 0) MPI_Isend(data, message_bytes, MPI_BYTE, 1, 0, WORLD, &request);
    if (rank == 1) MPI_Irecv(data, message_bytes, MPI_BYTE, 0, 0, WORLD, &request);
    while (rank == busy_rank && MPI_Wtime() < start + compute_seconds) continue;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    seconds[round] = MPI_Wtime() - start;
  }
  qsort(seconds, rounds, sizeof *seconds, ascending);
  MPI_Bcast(seconds, rounds, MPI_DOUBLE, timed_rank, WORLD);
  if (rank == 0) printf("%s %.1f\n", name, seconds[rounds / 2] * 1e6);
}

int main(int argc, char** argv) {
  begin(&argc, &argv);
  char* data = filled_buffer(message_bytes);
  time_message("neither-computes", data, -1);
  time_message("sender-computes", data, 0);
  time_message("receiver-computes", data, 1);
  free(data);
  MPI_Finalize();
  return 0;
}
