/* Makes every communicating call of the function table with its peer dead, and again after a revocation. */
#include "scenario.h"

struct call {
  const char* name;
  int (*make)(void);
  bool is_persistent, is_access, is_local, is_repair;
};

static MPI_Comm comm, intercomm, made_comm;
static MPI_Win window;
static MPI_File file;
static MPI_Group everyone;
static MPI_Request request;
static int out[64], in[64], result[64];
static char path[] = "/tmp/troupe-test-XXXXXX";

#include "calls.inc"

static MPI_Win locked_window, fenced_window;

static MPI_Win make_window(void) {
  MPI_Win made = MPI_WIN_NULL;
  void* memory = NULL;
  OK(MPI_Win_allocate(sizeof in, sizeof *in, MPI_INFO_NULL, comm, &memory, &made));
  OK(MPI_Win_set_errhandler(made, MPI_ERRORS_RETURN));
  return made;
}

static void set_up(void) {
  OK(MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &comm));
  OK(MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - rank, 0, &intercomm));
  OK(MPI_Comm_group(comm, &everyone));
  OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  locked_window = make_window();
  fenced_window = make_window();
  OK(MPI_Win_lock_all(0, locked_window));
  if (rank == 0) close(mkstemp(path));
  OK(MPI_Bcast(path, sizeof path, MPI_CHAR, 0, comm));
  OK(MPI_File_open(comm, path, MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  OK(MPIX_Comm_agree(WORLD, &(int){1}));
}

static int outcome_of(const struct call* call) {
  request = MPI_REQUEST_NULL;
  window = call->is_access ? locked_window : fenced_window;
  int code = call->make();
  if (request != MPI_REQUEST_NULL) {
    check_equal(code, MPI_SUCCESS, call->name, __FILE__, __LINE__); /* fault rule 6 */
    if (call->is_persistent) OK(MPI_Start(&request));
    code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (call->is_persistent) OK(MPI_Request_free(&request));
  }
  return code == MPI_SUCCESS && call->is_access ? MPI_Win_flush(1, window) : code;
}

enum { call_count = sizeof calls / sizeof *calls };

static void walk_repairs(int survivors) {
  for (size_t i = 0; i < call_count; ++i) {
    if (!calls[i].is_repair) continue;
    check_equal(outcome_of(calls + i), MPI_SUCCESS, calls[i].name, __FILE__, __LINE__);
    EQUAL(size_of(made_comm), survivors);
    OK(MPI_Comm_free(&made_comm));
  }
}

static void walk(int fault) {
  CHECK(call_count > 250);
  for (size_t i = 0; i < call_count; ++i) {
    if (calls[i].is_repair) continue;
    const int code = outcome_of(calls + i);
    if (code == MPI_ERR_RMA_SHARED) continue; /* when the two are on different hosts */
    if (code != MPI_SUCCESS || !calls[i].is_local)
      check_equal(code, fault, calls[i].name, __FILE__, __LINE__);
  }
  OK(unlink(path));
}

SCENARIO(with_the_peer_dead, .ranks = 2, .deaths = 1, .networked = true) {
  set_up();
  lose_rank(1);
  walk(MPIX_ERR_PROC_FAILED);
  walk_repairs(1);
}

SCENARIO(after_a_revocation, .ranks = 2, .networked = true) {
  set_up();
  if (rank == 0) {
    OK(MPIX_Comm_revoke(comm));
    OK(MPIX_Comm_revoke(intercomm));
    OK(MPIX_Win_revoke(locked_window));
    OK(MPIX_Win_revoke(fenced_window));
    OK(MPIX_File_revoke(file));
    walk(MPIX_ERR_REVOKED);
  }
  walk_repairs(2);
}
