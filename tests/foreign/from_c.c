/* Built with another MPI's header and library. It uses what differs between the ABIs, and spawns
 * one copy of itself. With an argument, rank 1 dies and the others shrink. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>

#define CHECK(condition) check((condition), #condition)

/* Debian's Open MPI has no ULFM, and has these two only in its library. */
#ifdef OPEN_MPI
#define MPIX_ERR_PROC_FAILED 75
int MPIX_Comm_shrink(MPI_Comm comm, MPI_Comm* newcomm) __attribute__((weak));
extern struct ompi_predefined_datatype_t ompi_mpi_lb, ompi_mpi_ub;
#undef MPI_LB
#undef MPI_UB
#define MPI_LB ((MPI_Datatype)&ompi_mpi_lb)
#define MPI_UB ((MPI_Datatype)&ompi_mpi_ub)
#endif

static int rank, size;
static MPI_File file_in_error;

static void check(int holds, const char* claim) {
  if (holds) return;
  printf("FAIL: %s\n", claim);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void messages(void) {
  const int previous = (rank + size - 1) % size;
  int values[3] = {rank, rank, rank}, count = 0;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Irecv(values, 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(&values[2], 1, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, statuses);
  MPI_Get_count(&statuses[0], MPI_INT, &count);
  CHECK(values[0] == previous && statuses[0].MPI_SOURCE == previous && statuses[0].MPI_TAG == 7 &&
        count == 1);
  MPI_Recv(values, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &statuses[0]);
  CHECK(statuses[0].MPI_SOURCE == MPI_PROC_NULL && statuses[0].MPI_TAG == MPI_ANY_TAG);
  MPI_Irecv(values, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], &statuses[0]);
  MPI_Test_cancelled(&statuses[0], &count);
  CHECK(count == 1 && requests[0] == MPI_REQUEST_NULL);
  MPI_Allreduce(MPI_IN_PLACE, &values[2], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(values[2] == size * (size - 1) / 2);
}

static void old_markers(void) {
  const int lengths[] = {1, 1, 1};
  const MPI_Aint places[] = {-8, 4, 30};
  const MPI_Datatype members[] = {MPI_LB, MPI_INT, MPI_UB};
  /* With the lower marker alone, with both, and with the upper alone. */
  const int first[] = {0, 0, 1}, count[] = {2, 3, 2}, lower[] = {-8, -8, 4}, extent[] = {16, 38, 26};
  for (int index = 0; index < 3; ++index) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Aint found_lower = 0, found_extent = 0;
    MPI_Type_create_struct(count[index], lengths, places + first[index], members + first[index], &type);
    MPI_Type_get_extent(type, &found_lower, &found_extent);
    CHECK(found_lower == lower[index] && found_extent == extent[index]);
    MPI_Type_free(&type);
  }
}

static void attributes_and_weights(void) {
  MPI_Comm twin = MPI_COMM_NULL;
  int key = MPI_KEYVAL_INVALID, *value = NULL, flag = 0, degree = 0;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &twin);
  MPI_Comm_get_attr(twin, key, &value, &flag);
  CHECK(flag && value == &rank);
  MPI_Comm_free(&twin);
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &rank, MPI_UNWEIGHTED, 1, &rank, MPI_UNWEIGHTED,
                                 MPI_INFO_NULL, 0, &twin);
  MPI_Dist_graph_neighbors_count(twin, &degree, &degree, &flag);
  CHECK(degree == 1 && !flag);
  MPI_Comm_free(&twin);
}

static void note_file(MPI_File* file, int* code, ...) {
  if (*code == MPI_ERR_IO) file_in_error = *file;
}

static void files(void) {
  MPI_File file = MPI_FILE_NULL;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Offset length = 0;
  const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  CHECK(MPI_File_open(MPI_COMM_WORLD, "ranks.dat", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
  MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_seek(file, 0, MPI_SEEK_END);
  MPI_File_get_position(file, &length);
  CHECK(length == size * (MPI_Offset)sizeof rank);
  MPI_File_create_errhandler(note_file, &handler);
  MPI_File_set_errhandler(file, handler);
  MPI_Errhandler_free(&handler);
  MPI_File_call_errhandler(file, MPI_ERR_IO);
  CHECK(file_in_error == file);
  MPI_File_close(&file);
}

static void meet_child(char* program, MPI_Comm family) {
  int value = rank == 0 && family == MPI_COMM_NULL ? 42 : 0, root = 0;
  if (family == MPI_COMM_NULL) {
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &family, MPI_ERRCODES_IGNORE);
    root = rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
  }
  MPI_Bcast(&value, 1, MPI_INT, root, family);
  CHECK(root == MPI_PROC_NULL || value == 42);
  MPI_Comm_disconnect(&family);
}

static void survive(void) {
  MPI_Comm survivors = MPI_COMM_NULL;
  int left = 0;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (rank == 1) raise(SIGKILL);
  CHECK(MPI_Barrier(MPI_COMM_WORLD) == MPIX_ERR_PROC_FAILED);
  MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors);
  MPI_Comm_size(survivors, &left);
  CHECK(left == size - 1);
}

int main(int argc, char** argv) {
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Comm parent = MPI_COMM_NULL;
  int level = 0, length = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  CHECK(level == MPI_THREAD_SERIALIZED);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_get_parent(&parent);
  if (parent == MPI_COMM_NULL) {
    messages();
    old_markers();
    attributes_and_weights();
    files();
  }
  meet_child(argv[0], parent);
  if (argc > 1) survive();
  MPI_Get_library_version(library, &length);
  MPI_Finalize();
  printf("PASS on %.6s\n", library);
  return 0;
}
