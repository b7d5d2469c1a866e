/* Survivors spawn a process for each rank that has died, and redo the step that the death interrupted.
 *
 *   mpiexec -n 4 replace     rank 0 kills itself in step 2, and the last rank in step 4
 */
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

enum { steps = 6, items = 1000 };

/* All that a newcomer must learn. */
struct state {
  int ranks, done;
};

/* Tells every survivor alike whether the call has succeeded at all of them. */
static bool all_agree(MPI_Comm comm, int code) {
  int all_well = code == MPI_SUCCESS;
  if (!all_well) MPIX_Comm_revoke(comm);
  return MPIX_Comm_agree(comm, &all_well) == MPI_SUCCESS && all_well;
}

/* Survivors and newcomers both call this. Gives them one communicator, or the null one if a process dies. */
static MPI_Comm unite(MPI_Comm family, bool is_newcomer, struct state* state) {
  MPI_Comm united = MPI_COMM_NULL;
  MPI_Comm_set_errhandler(family, MPI_ERRORS_RETURN);
  /* On an intercommunicator, each side learns only how the other has fared. */
  bool all_well = all_agree(family, MPI_Intercomm_merge(family, is_newcomer, &united));
  all_well = all_agree(family, all_well ? MPI_SUCCESS : MPI_ERR_OTHER) && all_well;
  all_well = all_well && all_agree(united, MPI_Bcast(state, 2, MPI_INT, 0, united));
  if (!all_well && united != MPI_COMM_NULL) MPI_Comm_free(&united);
  MPI_Comm_free(&family);
  return united;
}

/* Brings `comm` back to its first size. Survivors keep their order, and newcomers follow them. */
static void repair(MPI_Comm* comm, const char* program, struct state* state) {
  MPI_Comm united = MPI_COMM_NULL;
  while (united == MPI_COMM_NULL) {
    MPI_Comm survivors = MPI_COMM_NULL, family = MPI_COMM_NULL;
    int size = 0;
    MPIX_Comm_shrink(*comm, &survivors);
    MPI_Comm_size(survivors, &size);
    const int code = MPI_Comm_spawn(program, MPI_ARGV_NULL, state->ranks - size, MPI_INFO_NULL, 0, survivors,
                                    &family, MPI_ERRCODES_IGNORE);
    if (code == MPI_ERR_SPAWN) MPI_Abort(survivors, 1);
    if (code == MPI_SUCCESS) united = unite(family, false, state);
    MPI_Comm_free(&survivors);
  }
  MPI_Comm_free(comm);
  *comm = united;
}

int main(int argc, char** argv) {
  struct state state = {0, 0};
  MPI_Comm comm = MPI_COMM_NULL, family = MPI_COMM_NULL;
  int first_rank = -1;
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_get_parent(&family);
  if (family == MPI_COMM_NULL) {
    MPI_Comm_rank(MPI_COMM_WORLD, &first_rank);
    MPIX_Comm_shrink(MPI_COMM_WORLD, &comm); /* a duplicate that cannot fail */
    MPI_Comm_size(comm, &state.ranks);
  } else {
    comm = unite(family, true, &state); /* if this fails, the survivors spawn another */
  }

  while (comm != MPI_COMM_NULL && state.done < steps) {
    int rank = 0;
    long share = 0, total = 0;
    if (state.done == 1 && first_rank == 0 && state.ranks > 1) raise(SIGKILL);
    if (state.done == 3 && first_rank > 0 && first_rank == state.ranks - 1) raise(SIGKILL);

    MPI_Comm_rank(comm, &rank);
    for (int item = rank; item < items; item += state.ranks) share += item;
    if (all_agree(comm, MPI_Allreduce(&share, &total, 1, MPI_LONG, MPI_SUM, comm))) {
      ++state.done;
      if (rank == 0) printf("Step %d gave %ld on %d ranks\n", state.done, total, state.ranks);
    } else {
      repair(&comm, argv[0], &state);
    }
  }
  MPI_Finalize();
  return 0;
}
