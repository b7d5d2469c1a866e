/* The jobs of inspection.py.
 *
 *   inspected latency   two ranks: prints the time of an 8-byte message
 *   inspected stuck     all ranks but the last wait in a barrier
 *   inspected busy      all ranks run allreduces
 */
#include <unistd.h>

#include "timing.h"

static void ping_pong(int bytes) {
  static char message[8];
  if (rank == 0) MPI_Send(message, bytes, MPI_BYTE, 1, 0, WORLD);
  MPI_Recv(message, bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(message, bytes, MPI_BYTE, 0, 0, WORLD);
}

static void run_for_ever(int is_busy) {
  MPI_Barrier(WORLD);
  if (rank == 0) puts("ready");
  fflush(stdout);
  for (int sum = 0; is_busy && MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD) == MPI_SUCCESS;)
    continue;
  if (rank == size - 1) pause();
  MPI_Barrier(WORLD);
}

int main(int argc, char** argv) {
  begin(&argc, &argv);
  if (argc > 1 && strcmp(argv[1], "latency") != 0) run_for_ever(strcmp(argv[1], "busy") == 0);
  measure("latency-8B", ping_pong, 8, 2);
  return MPI_Finalize();
}
