/* The message rate under MPI_THREAD_MULTIPLE. Each thread of rank 0 streams short messages to its twin in
 * rank 1. Prints "name microseconds" lines, for a message of any thread. */
#include <pthread.h>

#include "timing.h"

enum { most_threads = 4, depth = 64, windows_in_a_step = 100 };

struct stream {
  MPI_Comm comm;
  int tag;
};

static MPI_Comm own_comms[most_threads];

static void* stream(void* argument) {
  const struct stream* own = argument;
  long values[depth] = {0};
  MPI_Request requests[depth];
  for (int window = 0; window < windows_in_a_step; ++window) {
    for (int i = 0; i < depth; ++i) {
      if (rank == 0) MPI_Isend(values + i, 1, MPI_LONG, 1, own->tag, own->comm, requests + i);
      if (rank == 1) MPI_Irecv(values + i, 1, MPI_LONG, 0, own->tag, own->comm, requests + i);
    }
    MPI_Waitall(depth, requests, MPI_STATUSES_IGNORE);
    if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, own->tag, own->comm, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, own->tag, own->comm);
  }
  return NULL;
}

static void run_streams(int count, int shares_comm) {
  pthread_t threads[most_threads];
  struct stream streams[most_threads];
  for (int i = 0; i < count; ++i) {
    streams[i] = (struct stream){shares_comm ? WORLD : own_comms[i], i};
    pthread_create(threads + i, NULL, stream, streams + i);
  }
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

static void on_one_comm(int count) { run_streams(count, 1); }
static void on_own_comms(int count) { run_streams(count, 0); }

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  if (provided < MPI_THREAD_MULTIPLE) MPI_Abort(WORLD, 1);
  MPI_Comm_rank(WORLD, &rank);
  for (int i = 0; i < most_threads; ++i) MPI_Comm_dup(WORLD, own_comms + i);
  measure("1-thread", on_one_comm, 1, depth * windows_in_a_step);
  measure("2-threads", on_one_comm, 2, 2 * depth * windows_in_a_step);
  measure("4-threads", on_one_comm, 4, 4 * depth * windows_in_a_step);
  measure("4-threads-4-comms", on_own_comms, 4, 4 * depth * windows_in_a_step);
  MPI_Finalize();
  return 0;
}
