/* Jobs for tests/jobs/limits.cpp to run short of something. */
#include <limits.h>
#include <sys/resource.h>

#include "scenario.h"

static MPI_Comm parent(void) {
  MPI_Comm family = MPI_COMM_NULL;
  MPI_Comm_get_parent(&family);
  return family;
}

static int spawn_one(MPI_Comm parents, MPI_Comm* family) {
  return MPI_Comm_spawn(arguments[0], arguments + 1, 1, MPI_INFO_NULL, 0, parents, family,
                        MPI_ERRCODES_IGNORE);
}

/* With fatal errors, as most programs have them. */
SCENARIO(use_some_of_everything, .bare = true, .by_hand = true) {
  enum { share = 1 << 15, most_ranks = 8 };
  static char out[most_ranks * share], in[most_ranks * share];
  MPI_Init(NULL, NULL);
  MPI_Comm family = parent();
  if (family == MPI_COMM_NULL) {
    MPI_Win window = MPI_WIN_NULL;
    void* memory = NULL;
    MPI_Alltoall(out, share, MPI_CHAR, in, share, MPI_CHAR, WORLD);
    MPI_Win_allocate(1 << 20, 1, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, share, MPI_CHAR, 0, 0, share, MPI_CHAR, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    spawn_one(WORLD, &family);
  }
  MPI_Comm_disconnect(&family);
  MPI_Finalize();
}

static void print_error(int code) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
  puts(text);
}

/* Each child waits for the parent to disconnect. */
SCENARIO(spawn_until_refused, .by_hand = true) {
  enum { most = 100 };
  MPI_Comm families[most] = {parent()};
  int count = 1;
  if (families[0] == MPI_COMM_NULL) {
    int code = MPI_SUCCESS;
    for (count = 0; count < most && (code = spawn_one(WORLD, &families[count])) == MPI_SUCCESS;) ++count;
    print_error(code);
    EQUAL(code, MPI_ERR_SPAWN);
    CHECK(count > 0);
    for (int child = 0; child < count; ++child) OK(MPI_Send(NULL, 0, MPI_INT, 0, 0, families[child]));
  } else {
    OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, families[0], MPI_STATUS_IGNORE));
  }
  while (count > 0) OK(MPI_Comm_disconnect(&families[--count]));
}

/* The message that rank 1 has no room for is not one that it is waiting for. */
SCENARIO(run_out_of_memory_for_messages, .by_hand = true) {
  enum { unwanted, wanted };
  static char message[8192];
  OK(MPI_Barrier(WORLD));
  if (rank == 1) {
    OK(setrlimit(RLIMIT_DATA, &(struct rlimit){1 << 20, 1 << 20}));
    print_error(MPI_Recv(NULL, 0, MPI_INT, 0, wanted, WORLD, MPI_STATUS_IGNORE));
    CHECK(false);
  }
  int code = MPI_SUCCESS;
  while (code == MPI_SUCCESS) code = MPI_Send(message, sizeof message, MPI_CHAR, 1, unwanted, WORLD);
  EQUAL(code, MPIX_ERR_PROC_FAILED);
}

/* Such text would not fit in a message to the supervisors. */
SCENARIO(endless_names_and_arguments_are_refused_and_the_job_goes_on, .ranks = 2) {
  enum { length = 65 << 20 };
  char* const text = calloc(length + 1, 1);
  memset(text, 'x', length);
  char *words[] = {text, NULL}, port[MPI_MAX_PORT_NAME];
  MPI_Comm other = MPI_COMM_NULL;
  EQUAL(MPI_Comm_spawn("true", words, 1, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE),
        MPI_ERR_SPAWN);
  EQUAL(MPI_Comm_spawn("true", MPI_ARGV_NULL, INT_MAX, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE),
        MPI_ERR_SPAWN);
  EQUAL(MPI_Comm_connect(text, MPI_INFO_NULL, 0, WORLD, &other), MPI_ERR_PORT);
  EQUAL(MPI_Comm_accept(text, MPI_INFO_NULL, 0, WORLD, &other), MPI_ERR_PORT);
  EQUAL(MPI_Close_port(text), MPI_ERR_PORT);
  EQUAL(MPI_Publish_name("service", MPI_INFO_NULL, text), MPI_ERR_PORT);
  EQUAL(MPI_Publish_name(text, MPI_INFO_NULL, "port"), MPI_ERR_SERVICE);
  EQUAL(MPI_Unpublish_name(text, MPI_INFO_NULL, "port"), MPI_ERR_SERVICE);
  EQUAL(MPI_Lookup_name(text, MPI_INFO_NULL, port), MPI_ERR_NAME);
  OK(MPI_Barrier(WORLD));
  free(text);
}
