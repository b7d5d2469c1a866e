/* Does exercises, whoever dies, until a file named "enough" appears and a dozen more have gone well.
 * Survivors then print the same line.
 *
 *   chaos_work shrink|replace|accept|connect     with CHAOS_SEED in the environment */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exercises.h"

enum { last_rounds = 12, poison = 0x5a };

/* What all members hold alike. Each round's seed follows from all outcomes so far, so two that have
 * decided differently soon get wrong answers. */
struct history {
  uint64_t seed, rounds, last_rounds_done;
  uint64_t wanted_size; /* 0 if the dead are not replaced */
};

static struct history history;
static struct buffers *memory, *retired;

/* Fault rule 1: nothing touches a buffer after its operation has completed, even with an error. */
static void retire_buffers(void) {
  const unsigned char* bytes = (const unsigned char*)retired;
  REQUIRE(!retired || (bytes[0] == poison && memcmp(bytes, bytes + 1, sizeof *retired - 1) == 0));
  struct buffers* fresh = retired ? retired : malloc(sizeof *memory);
  retired = memory;
  if (retired) memset(retired, poison, sizeof *retired);
  memory = fresh;
}

static int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

static int has_had_enough(void) { return access("enough", F_OK) == 0; }

static void note_round(bool is_enough) {
  history.seed = mix(history.seed, 1);
  history.last_rounds_done += is_enough;
  if (++history.rounds == 1) puts("working");
}

/* -- Recovering by hand --------------------------------------------------------------------------------- */

/* Parents and newcomers alike get one communicator and the history, or else the null communicator. */
static MPI_Comm join(MPI_Comm family, bool comes_last) {
  MPI_Comm all = MPI_COMM_NULL;
  struct history told = history;
  MPI_Comm_set_errhandler(family, MPI_ERRORS_RETURN);
  /* Across an intercommunicator, the second agreement tells each side how it has fared itself. */
  const bool has_other_side = agree(family, SUCCEEDS(MPI_Intercomm_merge(family, comes_last, &all)));
  const bool is_joined = agree(family, has_other_side) && has_other_side &&
                         agree(all, SUCCEEDS(MPI_Allreduce(&history, &told, 4, MPI_UINT64_T, MPI_BOR, all)));
  if (is_joined) history = told;
  if (!is_joined && all != MPI_COMM_NULL) MPI_Comm_free(&all);
  MPI_Comm_free(&family);
  return all;
}

static void switch_to(MPI_Comm* comm, MPI_Comm next) {
  if (next == MPI_COMM_NULL) return;
  MPI_Comm_free(comm);
  *comm = next;
}

static void recover(MPI_Comm* comm) {
  retire_buffers();
  MPI_Comm survivors = MPI_COMM_NULL, family = MPI_COMM_NULL;
  REQUIRE(MPIX_Comm_shrink(*comm, &survivors) == MPI_SUCCESS);
  REQUIRE(size_of(survivors) < size_of(*comm)); /* or else an error had no cause */
  switch_to(comm, survivors);
  history.seed = mix(history.seed, size_of(*comm));
  history.last_rounds_done = 0;
  if (history.wanted_size == 0) return;
  const int code = spawn("newcomer", (int)history.wanted_size - size_of(*comm), *comm, &family);
  if (code != MPI_ERR_SPAWN && SUCCEEDS(code)) switch_to(comm, join(family, history.seed % 2));
}

static void work_by_hand(MPI_Comm comm) {
  enum { went_well = 1, is_enough = 2 };
  while (history.last_rounds_done < last_rounds) {
    int flag = exercise((struct round){comm, history.seed, false, memory}) ? went_well : 0;
    if (has_had_enough()) flag |= is_enough;
    if (SUCCEEDS(MPIX_Comm_agree(comm, &flag)) && (flag & went_well) != 0) {
      note_round(flag & is_enough);
    } else {
      recover(&comm);
    }
  }
  MPI_Comm_free(&comm);
}

/* Two jobs become one communicator. No fault comes before that. */
static MPI_Comm unite_jobs(bool accepts) {
  char port[MPI_MAX_PORT_NAME] = "";
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0 && accepts) {
    MPI_Open_port(MPI_INFO_NULL, port);
    REQUIRE(symlink(port, "data/port") == 0);
  }
  while (readlink("data/port", port, sizeof port - 1) < 0) usleep(2000);
  MPI_Comm both = MPI_COMM_NULL;
  REQUIRE(SUCCEEDS(
      (accepts ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &both)));
  return join(both, accepts == history.seed % 2);
}

/* Gives whether this process has seen the work through. */
static bool play(const char* role, uint64_t seed) {
  MPI_Comm comm = MPI_COMM_NULL, parents = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parents);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (strcmp(role, "child") == 0) {
    exercise_as_child(parents);
  } else if (strcmp(role, "newcomer") == 0) {
    comm = join(parents, true);
  } else if (strcmp(role, "accept") == 0 || strcmp(role, "connect") == 0) {
    history.seed = seed;
    comm = unite_jobs(strcmp(role, "accept") == 0);
    history.wanted_size = seed % 3 == 0 ? size_of(comm) : 0;
  } else {
    history.seed = seed;
    if (strcmp(role, "replace") == 0) history.wanted_size = size_of(MPI_COMM_WORLD);
    MPIX_Comm_shrink(MPI_COMM_WORLD, &comm);
  }
  if (comm == MPI_COMM_NULL) return false;
  retire_buffers();
  work_by_hand(comm);
  return true;
}

int main(int argc, char** argv) {
  const char* const seed_text = getenv("CHAOS_SEED");
  if (argc != 2 || !seed_text) return fputs("scripts/chaos runs this program\n", stderr), 2;
  const uint64_t seed = mix(strtoull(seed_text, NULL, 10), 0);
  int level = 0;
  MPI_Init_thread(&argc, &argv, seed % 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  if (play(argv[1], seed)) {
    retire_buffers();
    printf("done after %" PRIu64 " rounds, at %" PRIx64 "\n", history.rounds, history.seed);
  }
  REQUIRE(MPI_Finalize() == MPI_SUCCESS);
  return 0;
}
