/* Jobs whose supervisor is lost while it decides. The test opens the gate "end". */
#include "../family.h"
#include "../images/gates.h"

/* Only the root can tell that a spawn has failed for good, so the members agree on the outcome. */
static int spawn_one(MPI_Comm comm) {
  MPI_Comm family = MPI_COMM_NULL;
  const int code = try_spawn(arguments[0], 1, NULL, NULL, comm, &family, MPI_ERRCODES_IGNORE);
  CHECK(code == MPI_ERR_SPAWN || is_ok_or_fault(code));
  if (code == MPI_SUCCESS) MPI_Comm_disconnect(&family);
  return code == MPI_SUCCESS;
}

/* Each survivor prints a digest of all decisions. With a further argument, each round has a spawn. */
SCENARIO(agrees, .by_hand = true) {
  MPI_Comm comm = parent();
  if (comm != MPI_COMM_NULL) {
    MPI_Comm_disconnect(&comm);
    return;
  }
  enum { ends = 1, has_spawned = 2, first_ranks_bit = 4 };
  OK(MPI_Comm_dup(WORLD, &comm));
  unsigned long digest = 0;
  for (int round = 0, flags = 0; !(flags & ends); ++round) {
    flags = ~(ends | has_spawned | (first_ranks_bit << (round + rank) % 24)) | is_open("end");
    if (arguments[2] && spawn_one(comm)) flags |= has_spawned;
    const int code = MPIX_Comm_agree(comm, &flags);
    CHECK(code == MPI_SUCCESS || code == MPIX_ERR_PROC_FAILED);
    digest = digest * 1000003 + (unsigned)flags + code;
    if (code != MPI_SUCCESS) {
      MPI_Comm survivors = MPI_COMM_NULL;
      OK(MPIX_Comm_shrink(comm, &survivors));
      OK(MPI_Comm_free(&comm));
      comm = survivors;
    }
    if (rank_in(comm) == 0 && (round == 0 || code != MPI_SUCCESS)) printf("%d ranks agree\n", size_of(comm));
    fflush(stdout);
  }
  printf("digest %lx\n", digest);
}

/* Nobody connects, so only a takeover ends the call. */
SCENARIO(accepts, .by_hand = true) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm other = MPI_COMM_NULL;
  if (rank == 0) OK(MPI_Open_port(MPI_INFO_NULL, port));
  CHECK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &other) == MPI_ERR_PORT);
}

/* Rank 0 prints numbered lines, each of which must be in the job's output once. */
SCENARIO(prints, .by_hand = true) {
  for (int line = 1; rank == 0 && !is_open("end"); ++line) {
    printf("%d\n", line);
    fflush(stdout);
    usleep(200);
  }
}
