/* Does exercises in a body of troupe_heal, until a file named "enough" appears and a dozen more are done. The
 * seed chooses whether the job may shrink, and whether it has to do without images.
 *
 *   chaos_healing heal     with CHAOS_SEED in the environment */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <troupe/heal.h>
#include <unistd.h>

#include "exercises.h"

enum { last_rounds = 12, array_length = 10007 };

static struct { uint64_t seed, rounds, last_rounds_done; } history;
static uint64_t own_value, array[array_length];
static int rank, size, first, end;
static bool may_shrink;
/* It gets a record for each round, and is open on entry, so it goes back with the checkpoint. */
static FILE* records;

static int open_own_file(const char* kind) {
  char path[64];
  snprintf(path, sizeof path, "data/%s.%d", kind, rank);
  const int file = open(path, O_RDWR | O_CREAT, 0600);
  REQUIRE(file >= 0);
  return file;
}

static void take_checkpoint(int latest_file) {
  own_value = mix(history.seed, rank);
  for (int index = first; index < end; ++index) array[index] = mix(history.seed, index);
  troupe_checkpoint();
  REQUIRE(pwrite(latest_file, &history.rounds, sizeof history.rounds, 0) == sizeof history.rounds);
}

static void check_restored(int latest_file) {
  uint64_t latest = 0;
  REQUIRE(pread(latest_file, &latest, sizeof latest, 0) >= 0 && history.rounds >= latest);
  REQUIRE(ftell(records) == (long)(history.rounds * sizeof history.rounds));
  if (history.rounds == 0) return;
  REQUIRE(may_shrink || own_value == mix(history.seed, rank));
  for (int index = first; index < end; ++index) REQUIRE(array[index] == mix(history.seed, index));
}

static void check_records(void) {
  rewind(records);
  uint64_t count = 0;
  for (uint64_t record = 0; fread(&record, sizeof record, 1, records) == 1; ++count) REQUIRE(record == count);
  REQUIRE(count == history.rounds);
}

static void work(MPI_Comm comm, void* memory) {
  static int attempts;
  REQUIRE(++attempts == 1);
  troupe_keep_shared("history", &history, sizeof history);
  troupe_keep_block("array", &array[first], (end - first) * sizeof *array, first * sizeof *array);
  if (!may_shrink) troupe_keep("own value", &own_value, sizeof own_value);
  /* Opened in the body, so it does not go back. */
  const int latest_file = open_own_file("latest checkpoint");
  check_restored(latest_file);

  while (history.last_rounds_done < last_rounds) {
    const uint64_t seed = history.seed = mix(history.seed, 1);
    REQUIRE(exercise((struct round){seed % 5 == 0 ? MPI_COMM_WORLD : comm, seed, true, memory}));
    REQUIRE(fwrite(&history.rounds, sizeof history.rounds, 1, records) == 1);
    if (seed % 2 == 0) fflush(records);
    int is_enough = access("enough", F_OK) == 0;
    MPI_Allreduce(MPI_IN_PLACE, &is_enough, 1, MPI_INT, MPI_LAND, comm);
    history.last_rounds_done += is_enough;
    if (++history.rounds == 1) puts("working");
    /* After the last round too, so that a later attempt prints the same answer. */
    if (seed % 3 == 0 || history.last_rounds_done == last_rounds) take_checkpoint(latest_file);
  }
  check_records();
  printf("done after %" PRIu64 " rounds, at %" PRIx64 "\n", history.rounds, history.seed);
}

int main(int argc, char** argv) {
  static struct buffers memory;
  const char* const seed_text = getenv("CHAOS_SEED");
  if (argc != 2 || !seed_text) return fputs("scripts/chaos runs this program\n", stderr), 2;
  const uint64_t seed = history.seed = mix(strtoull(seed_text, NULL, 10), 0);
  int level = 0;
  MPI_Init_thread(&argc, &argv, seed % 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  first = rank * array_length / size;
  end = (rank + 1) * array_length / size;
  records = fdopen(open_own_file("rounds"), "r+");
  /* No image can hold a socket. */
  if (seed % 5 == 0) REQUIRE(socket(AF_UNIX, SOCK_STREAM, 0) >= 0);

  may_shrink = seed % 3 == 0;
  MPI_Info options = MPI_INFO_NULL;
  MPI_Info_create(&options);
  MPI_Info_set(options, "shrink", may_shrink ? "true" : "false");
  REQUIRE(troupe_heal(work, &memory, options) == MPI_SUCCESS);
  MPI_Info_free(&options);
  REQUIRE(MPI_Finalize() == MPI_SUCCESS);
  return 0;
}
