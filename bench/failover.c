/* Agreements across hosts. Prints one "name microseconds" line.
 *
 *   failover             the time of one agreement
 *   failover COMMAND     the last rank runs it, to lose a host: the time until the survivors have shrunk */
#include "timing.h"

static void agree(int unused) {
  (void)unused;
  int flag = 1;
  MPIX_Comm_agree(WORLD, &flag);
}

int main(int argc, char** argv) {
  begin(&argc, &argv);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  shortest_batch = 0.1;
  if (argc == 1) {
    measure("agree", agree, 0, 1);
  } else {
    agree(0);
    const double start = MPI_Wtime();
    if (rank == size - 1 && system(argv[1]) != 0) MPI_Abort(WORLD, 1);
    for (int flag = 1; MPIX_Comm_agree(WORLD, &flag) == MPI_SUCCESS;) continue;
    MPI_Comm survivors = MPI_COMM_NULL;
    MPIX_Comm_shrink(WORLD, &survivors);
    MPI_Barrier(survivors);
    if (rank == size - 1) printf("resume %.0f\n", (MPI_Wtime() - start) * 1e6);
  }
  return MPI_Finalize();
}
