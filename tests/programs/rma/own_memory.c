/* Windows and messages on the program's own memory, from malloc and from MPI_Alloc_mem, within a host. */
#include <sys/wait.h>

#include "deny_cma.h"
#include "outside_mpi.h"
#include "window_ways.h"

enum { cells = 64, long_bytes = 3 << 20 };

static void* allocated_by_mpi(MPI_Aint bytes, int filling) {
  void* memory = NULL;
  OK(MPI_Alloc_mem(bytes, MPI_INFO_NULL, &memory));
  return memset(memory, filling, bytes);
}

/* Gives the first error. Each round adds one to the first cell, and leaves its number in the others. */
static int access_in_every_kind(const struct window* w, long round) {
  const long one = 1;
  long count = -1, seen[cells] = {0};
  for (int cell = 1; cell < cells; ++cell)
    OK(MPI_Put(&round, 1, MPI_LONG, 1, w->at[1] + cell * sizeof(long), 1, MPI_LONG, w->win));
  int code = MPI_Win_flush(1, w->win);
  if (code == MPI_SUCCESS) code = MPI_Fetch_and_op(&one, &count, MPI_LONG, 1, w->at[1], MPI_SUM, w->win);
  for (int cell = 1; cell < cells && code == MPI_SUCCESS; ++cell)
    code = MPI_Get(seen + cell, 1, MPI_LONG, 1, w->at[1] + cell * sizeof(long), 1, MPI_LONG, w->win);
  if (code == MPI_SUCCESS) code = MPI_Win_flush(1, w->win);
  for (int cell = 1; cell < cells && code == MPI_SUCCESS; ++cell) EQUAL(seen[cell], round);
  return code;
}

SCENARIO(memory_of_alloc_mem_needs_neither_the_kernel_nor_the_target, .ranks = 2) {
  const char* flag = scratch_name();
  struct window w = open_window(by_alloc_mem + created, cells * sizeof(long), WORLD);
  char* message = allocated_by_mpi(long_bytes, rank);
  deny_cma();
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 1) {
    OK(MPI_Isend(message, long_bytes, MPI_CHAR, 0, 0, WORLD, &request));
    stay_outside_mpi(flag);
    EQUAL(*(long*)w.memory, 1);
  } else {
    OK(MPI_Win_lock_all(0, w.win));
    OK(access_in_every_kind(&w, 7));
    OK(MPI_Win_unlock_all(w.win));
    OK(MPI_Recv(message, long_bytes, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK(memchr(message, 0, long_bytes) == NULL);
    let_go_on(flag);
  }
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  OK(close_window(&w));
  OK(MPI_Free_mem(message));
}

/* An offer may come too late, and the access then fails for want of CMA. So only one round has to succeed. */
SCENARIO(a_target_inside_mpi_spares_the_origin_its_system_calls, .ranks = 2, .by_hand = true) {
  struct window w = open_window(created, cells * sizeof(long), WORLD);
  deny_cma();
  OK(MPI_Win_lock_all(0, w.win));
  for (long round = 1; rank == 0 && access_in_every_kind(&w, round) != MPI_SUCCESS; ++round) continue;
  OK(MPI_Barrier(WORLD));
  if (rank == 1) CHECK(*(long*)w.memory > 0);
  OK(MPI_Win_unlock_all(w.win));
  OK(close_window(&w));
}

SCENARIO(each_access_counts_once_while_the_target_comes_and_goes, .ranks = 2) {
  enum { rounds = 3000 };
  for (int flavor = created; flavor <= dynamic; flavor += dynamic - created) {
    struct window w = open_window(flavor, cells * sizeof(long), WORLD);
    OK(MPI_Win_lock_all(0, w.win));
    for (long round = 1; rank == 0 && round <= rounds; ++round) OK(access_in_every_kind(&w, round));
    if (rank == 0) OK(MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD));
    // It stays away for about as long as an origin waits.
    for (int is_over = rank == 0, turn = 0; !is_over; ++turn) {
      for (const double end = MPI_Wtime() + turn % 16 * 1e-6; MPI_Wtime() < end;) continue;
      OK(MPI_Iprobe(0, 0, WORLD, &is_over, MPI_STATUS_IGNORE));
    }
    if (rank == 1) OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    if (rank == 1) EQUAL(*(long*)w.memory, rounds);
    OK(MPI_Win_unlock_all(w.win));
    OK(close_window(&w));
  }
}

SCENARIO(a_forked_child_gets_a_snapshot_of_alloc_mem, .ranks = 1) {
  char* memory = allocated_by_mpi(long_bytes, 1);
  int ends[2] = {0}, status = 0;
  char nothing = 0;
  OK(pipe(ends));
  const pid_t child = fork();
  if (child == 0) {
    const bool is_unchanged =
        read(ends[0], &nothing, 1) == 1 && memory[0] == 1 && memory[long_bytes - 1] == 1;
    memset(memory, 3, long_bytes);
    _exit(is_unchanged ? 0 : 1);
  }
  memset(memory, 2, long_bytes);
  EQUAL(write(ends[1], &nothing, 1), 1);
  EQUAL(waitpid(child, &status, 0), child);
  CHECK(status == 0 && memchr(memory, 3, long_bytes) == NULL);
  OK(MPI_Free_mem(memory));
}

SCENARIO(blocks_stay_apart_while_the_heap_grows_under_its_readers, .ranks = 2) {
  enum { blocks = 24 };
  char* held[blocks] = {0};
  for (int block = 0, bytes = 1; block < blocks; ++block, bytes = bytes * 2 + block) {
    held[block] = allocated_by_mpi(bytes, block + rank);
    char* theirs = allocated_by_mpi(bytes, -1);
    OK(MPI_Sendrecv(held[block], bytes, MPI_CHAR, 1 - rank, 0, theirs, bytes, MPI_CHAR, 1 - rank, 0, WORLD,
                    MPI_STATUS_IGNORE));
    CHECK(theirs[0] == block + 1 - rank && memcmp(theirs, theirs + 1, bytes - 1) == 0);
    OK(MPI_Free_mem(theirs));
  }
  for (int block = 0, bytes = 1; block < blocks; ++block, bytes = bytes * 2 + block) {
    CHECK(held[block][0] == block + rank && memcmp(held[block], held[block] + 1, bytes - 1) == 0);
    OK(MPI_Free_mem(held[block]));
  }
}
