/* What must not grow with the job, in plain MPI. Prints one "name value" line for each.
 *
 *   scale queues   two ranks: matching, a waiting rank's processor time, and a slow receiver's memory
 *   scale idle     the latency between the first two ranks, while all others wait */
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "timing.h"

static void report(const char* name, long amount, double value) {
  if (rank == 1) printf("%s-%ld %.4f\n", name, amount, value);
  fflush(stdout);
}

static void send_tags(int count) {
  for (int tag = count - 1; tag >= 0 && rank == 0; --tag) MPI_Send(NULL, 0, MPI_BYTE, 1, tag, WORLD);
}

/* Microseconds for each message. They come in the opposite order of their receives, the worst for a list. */
static void match(int count) {
  MPI_Request* requests = malloc(count * sizeof(MPI_Request));
  for (int tag = 0; tag < count && rank == 1; ++tag)
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, tag, WORLD, requests + tag);
  MPI_Barrier(WORLD);
  double start = MPI_Wtime();
  send_tags(count);
  if (rank == 1) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  report("posted", count, (MPI_Wtime() - start) / count * 1e6);
  free(requests);

  send_tags(count);
  MPI_Barrier(WORLD);
  start = MPI_Wtime();
  for (int tag = 0; tag < count && rank == 1; ++tag)
    MPI_Recv(NULL, 0, MPI_BYTE, 0, tag, WORLD, MPI_STATUS_IGNORE);
  report("unexpected", count, (MPI_Wtime() - start) / count * 1e6);
}

static void wait_for(int milliseconds) {
  MPI_Barrier(WORLD);
  const clock_t start = clock();
  if (rank == 0) usleep(milliseconds * 1000);
  MPI_Barrier(WORLD);
  report("percent-of-a-core-waiting-ms", milliseconds,
         100.0 * (double)(clock() - start) / CLOCKS_PER_SEC / (milliseconds / 1e3));
}

/* The receiver makes progress for a second before it asks for the first message. */
static void flood(int mebibytes) {
  char message[kib] = {0};
  int found = 0;
  for (const double end = MPI_Wtime() + 1; rank == 1 && MPI_Wtime() < end;)
    MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE);
  for (long i = 0; i < (long)mebibytes * kib; ++i) {
    if (rank == 0) MPI_Send(message, kib, MPI_BYTE, 1, 0, WORLD);
    if (rank == 1) MPI_Recv(message, kib, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  report("peak-MiB-flooded-with-MiB", mebibytes, (double)usage.ru_maxrss / kib);
}

static void bounce(int rounds) {
  double value = 0;
  for (int round = 0; round < rounds; ++round) {
    if (rank == 0) MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, WORLD);
    MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, WORLD);
  }
}

static void talk_among_the_idle(void) {
  enum { rounds = 50000 };
  /* Everyone has talked to the two, so they have rings that could cost a look. */
  for (int root = 0; root < 2; ++root) {
    for (int other = 2; other < size && rank == root; ++other)
      MPI_Recv(NULL, 0, MPI_BYTE, other, 1, WORLD, MPI_STATUS_IGNORE);
    if (rank >= 2) MPI_Send(NULL, 0, MPI_BYTE, root, 1, WORLD);
  }
  if (rank < 2) {
    double seconds[batches];
    usleep(100000);
    for (int batch = 0; batch < batches; ++batch) {
      seconds[batch] = -MPI_Wtime();
      bounce(rounds);
      seconds[batch] += MPI_Wtime();
    }
    qsort(seconds, batches, sizeof *seconds, ascending);
    report("latency-beside-idle", size - 2, seconds[batches / 2] / rounds / 2 * 1e6);
  }
  MPI_Barrier(WORLD);
}

int main(int argc, char** argv) {
  begin(&argc, &argv);
  if (strcmp(argv[1], "idle") == 0) {
    talk_among_the_idle();
  } else {
    flood(200);
    flood(2000);
    for (int count = 10000; count <= 100000; count *= 10) match(count);
    wait_for(200);
    wait_for(2000);
  }
  return MPI_Finalize();
}
