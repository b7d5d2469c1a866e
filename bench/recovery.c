/* What a failure costs, on one host. Prints one "name microseconds" line for each.
 * The last rank dies; all times after that count from its last instruction to the slowest survivor. */
#include <mpi.h>
#include <mpi-ext.h>

#include <signal.h>
#include <stdio.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static void report(const char* name, double microseconds, MPI_Comm comm) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  MPI_Allreduce(MPI_IN_PLACE, &microseconds, 1, MPI_DOUBLE, MPI_MAX, comm);
  if (rank == 0) printf("%s %.4f\n", name, microseconds);
  fflush(stdout);
}

static double agreement_cost(MPI_Comm comm, int repeats) {
  int flag = 1;
  const double start = now();
  for (int i = 0; i < repeats; ++i) MPIX_Comm_agree(comm, &flag);
  return (now() - start) / repeats;
}

static void welcome(MPI_Comm family, int is_newcomer) {
  MPI_Comm whole;
  MPI_Intercomm_merge(family, is_newcomer, &whole);
  MPI_Barrier(whole);
}

int main(int argc, char** argv) {
  MPI_Comm comm, survivors, family;
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&family);
  if (family != MPI_COMM_NULL) {
    welcome(family, 1);
    return MPI_Finalize();
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  agreement_cost(comm, 10);
  report("agree", agreement_cost(comm, 500), comm);

  double death = now() + 200e3;
  MPI_Bcast(&death, 1, MPI_DOUBLE, 0, comm);
  if (rank == size - 1) {
    const long nanoseconds = (death - 2e3) * 1e3;
    const struct timespec almost = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &almost, NULL);
    while (now() < death) {
    }
    raise(SIGKILL);
  }
  if (MPI_Recv(NULL, 0, MPI_INT, size - 1, 0, comm, MPI_STATUS_IGNORE) == MPI_SUCCESS) MPI_Abort(comm, 1);
  const double told = now();
  MPIX_Comm_shrink(comm, &survivors);
  const double shrunk = now();
  report("death-to-error", told - death, survivors);
  report("death-to-shrunk", shrunk - death, survivors);

  const double start = now();
  if (MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, survivors, &family, MPI_ERRCODES_IGNORE))
    MPI_Abort(comm, 1);
  welcome(family, 0);
  report("respawn", now() - start, survivors);
  return MPI_Finalize();
}
