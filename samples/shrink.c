/* Survivors repair their communicator and redo the step that a death interrupted.
 *
 *   mpiexec -n 4 shrink     the last rank kills itself in step 3
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>

enum { steps = 5, items = 1000 };

/* Sums 0 .. items - 1 among whoever is in `comm`. */
static int step(MPI_Comm comm, long* total) {
  int rank = 0, size = 0;
  long share = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  for (int item = rank; item < items; item += size) share += item;
  return MPI_Allreduce(&share, total, 1, MPI_LONG, MPI_SUM, comm);
}

int main(int argc, char** argv) {
  int rank = 0, size = 0;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPIX_Comm_shrink(MPI_COMM_WORLD, &comm); /* a duplicate that cannot fail */

  for (int done = 0; done < steps;) {
    long total = 0;
    if (done == 2 && rank > 0 && rank == size - 1) raise(SIGKILL);

    int all_well = step(comm, &total) == MPI_SUCCESS;
    if (!all_well) MPIX_Comm_revoke(comm); /* frees those who still wait for this rank */
    if (MPIX_Comm_agree(comm, &all_well) == MPI_SUCCESS && all_well) {
      ++done;
      if (rank == 0) printf("Step %d gave %ld\n", done, total);
    } else {
      MPI_Comm survivors = MPI_COMM_NULL;
      MPIX_Comm_shrink(comm, &survivors);
      MPI_Comm_free(&comm);
      comm = survivors;
    }
  }
  MPI_Comm_free(&comm);
  MPI_Finalize();
  return 0;
}
