/* Messages and collectives of every power of two from 1 byte to 64 MiB, in plain MPI, for two ranks. Prints
 * one "operation-bytes microseconds" line for each.
 *
 *   sweep [OPERATION [LEAST [MOST]]] */
#include "timing.h"

enum { largest = 64 * mib, most_in_flight = 64 };

static char *out, *in;
static const char* only = "";
static int least = 1, most = largest;

static void ping_pong(int bytes) {
  if (rank == 0) MPI_Send(in, bytes, MPI_BYTE, 1, 0, WORLD);
  MPI_Recv(in, bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(in, bytes, MPI_BYTE, 0, 0, WORLD);
}

static int in_flight(int bytes) {
  return bytes > largest / most_in_flight ? largest / bytes : most_in_flight;
}

static void stream(int bytes) {
  MPI_Request requests[most_in_flight];
  for (int i = 0; i < in_flight(bytes); ++i) {
    if (rank == 0) MPI_Isend(out + (size_t)i * bytes, bytes, MPI_BYTE, 1, 0, WORLD, requests + i);
    if (rank == 1) MPI_Irecv(in + (size_t)i * bytes, bytes, MPI_BYTE, 0, 0, WORLD, requests + i);
  }
  MPI_Waitall(in_flight(bytes), requests, MPI_STATUSES_IGNORE);
  if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, 1, WORLD);
}

static MPI_Datatype summand(int bytes) { return bytes < 4 ? MPI_UNSIGNED_CHAR : MPI_FLOAT; }
static int summands(int bytes) { return bytes < 4 ? bytes : bytes / 4; }

/* Each rank is the root in turn, so that no rank can run ahead. */
static void bcast(int bytes) {
  for (int root = 0; root < size; ++root) MPI_Bcast(in, bytes, MPI_BYTE, root, WORLD);
}
static void reduce(int bytes) {
  for (int root = 0; root < size; ++root)
    MPI_Reduce(out, in, summands(bytes), summand(bytes), MPI_SUM, root, WORLD);
}
static void gather(int bytes) {
  for (int root = 0; root < size; ++root) MPI_Gather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, root, WORLD);
}
static void scatter(int bytes) {
  for (int root = 0; root < size; ++root) MPI_Scatter(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, root, WORLD);
}
static void allreduce(int bytes) { MPI_Allreduce(out, in, summands(bytes), summand(bytes), MPI_SUM, WORLD); }
static void allgather(int bytes) { MPI_Allgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD); }
static void alltoall(int bytes) { MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD); }

static void sweep(const char* operation, void (*step)(int), int calls) {
  if (*only && strcmp(only, operation) != 0) return;
  for (int bytes = least; bytes <= most && bytes <= largest; bytes *= 2) {
    char name[64];
    snprintf(name, sizeof name, "%s-%d", operation, bytes);
    measure(name, step, bytes, step == stream ? in_flight(bytes) : calls);
  }
}

int main(int argc, char** argv) {
  begin(&argc, &argv);
  if (argc > 1) only = argv[1];
  if (argc > 2) least = atoi(argv[2]);
  if (argc > 3) most = atoi(argv[3]);
  shortest_batch = 0.002;
  out = filled_buffer((size_t)size * largest);
  in = filled_buffer((size_t)size * largest);
  /* Whole numbers, since sums of subnormal ones are slow. */
  for (size_t i = 0; i < largest / sizeof(float); ++i) ((float*)out)[i] = (float)(i % 1000);
  sweep("latency", ping_pong, 2);
  sweep("stream", stream, 1);
  sweep("bcast", bcast, size);
  sweep("reduce", reduce, size);
  sweep("gather", gather, size);
  sweep("scatter", scatter, size);
  sweep("allreduce", allreduce, 1);
  sweep("allgather", allgather, 1);
  sweep("alltoall", alltoall, 1);
  return MPI_Finalize();
}
