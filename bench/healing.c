/* What healing costs, beside plain messages of the same sizes. Prints one "name microseconds" line for each.
 *
 *   mpiexec -n 4 --spares 1 healing recovery     from a rank's last instruction until all compute again
 *   mpiexec -n 2 healing checkpoint */
#include <signal.h>
#include <time.h>
#include <troupe/heal.h>

#include "timing.h"

enum { deaths = 21, checkpoints = 9 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static double slowest_since(double start, MPI_Comm comm) {
  double passed = now() - start;
  MPI_Allreduce(MPI_IN_PLACE, &passed, 1, MPI_DOUBLE, MPI_MAX, comm);
  return passed;
}

static void print_median(const char* name, double* times, int count) {
  qsort(times, count, sizeof *times, ascending);
  if (rank == 0) printf("%s %.1f\n", name, times[count / 2]);
}

/* Each rank sends that many bytes to the next. */
static void time_sending(int bytes, MPI_Comm comm) {
  char *out = filled_buffer(bytes), *in = filled_buffer(bytes);
  double times[checkpoints];
  for (int turn = 0; turn < checkpoints; ++turn) {
    MPI_Barrier(comm);
    const double start = now();
    MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + 1) % size, 0, in, bytes, MPI_BYTE, (rank + size - 1) % size, 0,
                 comm, MPI_STATUS_IGNORE);
    times[turn] = slowest_since(start, comm);
  }
  print_median("send", times, checkpoints);
  free(out);
  free(in);
}

static char* kept_memory(size_t bytes, MPI_Comm comm) {
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  char* memory = troupe_scratch(bytes);
  memset(memory, 1, bytes);
  troupe_keep("memory", memory, bytes);
  return memory;
}

static void time_checkpoints(MPI_Comm comm, void* unused) {
  (void)unused;
  kept_memory((size_t)64 * mib, comm);
  double times[checkpoints];
  for (int turn = 0; turn < checkpoints; ++turn) {
    MPI_Barrier(comm);
    const double start = now();
    troupe_checkpoint();
    times[turn] = slowest_since(start, comm);
  }
  print_median("checkpoint", times, checkpoints);
  time_sending(64 * mib, comm);
}

static void time_recoveries(MPI_Comm comm, void* unused) {
  (void)unused;
  struct {
    int count;
    double last, times[deaths];
  } past = {0};
  kept_memory(mib, comm);
  troupe_keep("past", &past, sizeof past);
  if (past.last > 0) past.times[past.count++] = slowest_since(past.last, comm);
  if (past.count == deaths) {
    print_median("death-to-computing", past.times, deaths);
    time_sending(mib, comm);
    return;
  }
  /* By then the next spare is waiting. */
  past.last = now() + 100e3;
  MPI_Bcast(&past.last, 1, MPI_DOUBLE, 0, comm);
  troupe_checkpoint();
  if (rank == past.count % size) {
    while (now() < past.last) continue;
    raise(SIGKILL);
  }
  MPI_Barrier(comm);
}

int main(int argc, char** argv) {
  begin(&argc, &argv);
  troupe_heal(argc > 1 && strcmp(argv[1], "recovery") == 0 ? time_recoveries : time_checkpoints, NULL,
              MPI_INFO_NULL);
  return MPI_Finalize();
}
