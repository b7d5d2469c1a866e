/* An array lives in a file, so it outlives the ranks that work on it. Each step reads one half of the file
 * and writes the other. After a death the survivors share the array out anew, and redo the step.
 *
 *   mpiexec -n 4 checkpoint FILE     the last rank kills itself in step 3
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>

enum { steps = 5, items = 1000 };

/* Shows each rank every size-th int of one half. Gives an error code. */
static int view_half(MPI_File file, int half, int rank, int size) {
  MPI_Datatype mine = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_INT, 0, size * (MPI_Aint)sizeof(int), &mine);
  MPI_Type_commit(&mine);
  const MPI_Offset start = (half * items + rank) * (MPI_Offset)sizeof(int);
  const int code = MPI_File_set_view(file, start, MPI_INT, mine, "native", MPI_INFO_NULL);
  MPI_Type_free(&mine);
  return code;
}

/* Adds 1 to each item, and sums them. Gives the first error. */
static int step(MPI_Comm comm, const char* name, int done, int is_fatal, long* total) {
  int rank = 0, size = 0, values[items] = {0};
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const int count = (items - rank + size - 1) / size;

  MPI_File file = MPI_FILE_NULL;
  int code = MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  if (code) return code;
  code = view_half(file, done % 2, rank, size);
  if (!code && done > 0) code = MPI_File_read_all(file, values, count, MPI_INT, MPI_STATUS_IGNORE);
  for (int i = 0; i < count; ++i) *total += ++values[i];
  if (!code) code = view_half(file, (done + 1) % 2, rank, size);
  if (is_fatal) raise(SIGKILL);
  if (!code) code = MPI_File_write_all(file, values, count, MPI_INT, MPI_STATUS_IGNORE);
  if (!code) code = MPI_File_sync(file);
  if (code) MPIX_File_revoke(file); /* frees those who still wait for this rank */
  MPI_File_close(&file);
  return code ? code : MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_LONG, MPI_SUM, comm);
}

static void stop_unless_fault(int code) {
  if (code == MPI_SUCCESS || code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_REVOKED) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
  fprintf(stderr, "%s\n", text);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: checkpoint FILE\n");
    return 2;
  }
  int rank = 0, size = 0;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPIX_Comm_shrink(MPI_COMM_WORLD, &comm); /* a duplicate that cannot fail */

  for (int done = 0; done < steps;) {
    long total = 0;
    const int code = step(comm, argv[1], done, done == 2 && rank > 0 && rank == size - 1, &total);
    stop_unless_fault(code);
    int all_well = code == MPI_SUCCESS;
    if (!all_well) MPIX_Comm_revoke(comm);
    if (MPIX_Comm_agree(comm, &all_well) == MPI_SUCCESS && all_well) {
      ++done;
      if (rank == 0) printf("After step %d the sum is %ld\n", done, total);
    } else {
      MPI_Comm survivors = MPI_COMM_NULL;
      MPIX_Comm_shrink(comm, &survivors);
      MPI_Comm_free(&comm);
      comm = survivors;
    }
  }
  MPI_Comm_free(&comm);
  MPI_Finalize();
  return 0;
}
