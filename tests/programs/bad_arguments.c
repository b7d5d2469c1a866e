/* Makes every call of the function table with each of its arguments spoiled in turn, in each way that suits
 * it. */
#include <regex.h>
#include <stdint.h>

#include "scenario.h"

enum role {
  anything,
  a_pointer,
  a_count,
  a_rank,
  a_root,
  a_tag,
  /* The handles. */
  a_comm,
  a_datatype,
  a_errhandler,
  a_file,
  a_group,
  a_info,
  a_op,
  a_request,
  a_session,
  a_win,
  role_count,
  /* The handle is passed by address, as when it is freed. */
  by_address = 64
};

struct call {
  const char* name;
  int (*make)(void);
  struct {
    const char* name;
    int role;
  } arguments[14];
};

static MPI_Comm comm, graph, weighted_graph, intercomm;
static MPI_Datatype derived, uncommitted, types[1];
static MPI_File file;
static MPI_Group alone, other;
static MPI_Info hints;
static MPI_Request request;
static MPI_Session session;
static MPI_Win window, dynamic_window;
static MPI_T_cvar_handle setting;
static MPI_T_pvar_session counting;
static MPI_T_pvar_handle counter;
static MPI_T_event_registration registration;
static int comm_key, type_key, window_key;
static char path[] = "/tmp/troupe-test-XXXXXX";

static int spoiled_index;
static intptr_t spoiled_value;

static intptr_t pick(int index, intptr_t sound) { return index == spoiled_index ? spoiled_value : sound; }

/* Room for any result, or an array of one number. */
static void* fresh(int64_t first) {
  static int64_t blocks[16][256];
  static unsigned next;
  int64_t* block = memset(blocks[next++ % 16], 0, sizeof *blocks);
  *block = first;
  return block;
}

static void never_called(void) { CHECK(false); }

#include "bad_calls.inc"

static struct {
  int error;
  intptr_t null, freed;
} handles[role_count];

/* Makes an object in `made`, and frees it again. */
#define SPOIL(role, class, Type, null_handle, make, free_function) \
  do {                                                             \
    Type made = null_handle;                                       \
    OK(make);                                                      \
    handles[role].error = class;                                   \
    handles[role].null = (intptr_t)null_handle;                    \
    handles[role].freed = (intptr_t)made;                          \
    OK(free_function(&made));                                      \
  } while (false)

static void make_bad_handles(void) {
  SPOIL(a_comm, MPI_ERR_COMM, MPI_Comm, MPI_COMM_NULL, MPI_Comm_dup(comm, &made), MPI_Comm_free);
  SPOIL(a_datatype, MPI_ERR_TYPE, MPI_Datatype, MPI_DATATYPE_NULL, MPI_Type_dup(MPI_INT, &made),
        MPI_Type_free);
  SPOIL(a_errhandler, MPI_ERR_ERRHANDLER, MPI_Errhandler, MPI_ERRHANDLER_NULL,
        MPI_Comm_create_errhandler((MPI_Comm_errhandler_function*)never_called, &made), MPI_Errhandler_free);
  SPOIL(a_file, MPI_ERR_FILE, MPI_File, MPI_FILE_NULL,
        MPI_File_open(comm, path, MPI_MODE_RDWR, MPI_INFO_NULL, &made), MPI_File_close);
  SPOIL(a_group, MPI_ERR_GROUP, MPI_Group, MPI_GROUP_NULL, MPI_Comm_group(comm, &made), MPI_Group_free);
  SPOIL(a_info, MPI_ERR_INFO, MPI_Info, MPI_INFO_NULL, MPI_Info_create(&made), MPI_Info_free);
  SPOIL(a_op, MPI_ERR_OP, MPI_Op, MPI_OP_NULL, MPI_Op_create((MPI_User_function*)never_called, 1, &made),
        MPI_Op_free);
  SPOIL(a_request, MPI_ERR_REQUEST, MPI_Request, MPI_REQUEST_NULL,
        MPI_Send_init(NULL, 0, MPI_INT, 0, 0, comm, &made), MPI_Request_free);
  SPOIL(a_session, MPI_ERR_SESSION, MPI_Session, MPI_SESSION_NULL,
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &made), MPI_Session_finalize);
  SPOIL(a_win, MPI_ERR_WIN, MPI_Win, MPI_WIN_NULL, MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &made),
        MPI_Win_free);
  OK(MPI_Type_contiguous(1, MPI_INT, &uncommitted));
}

static void make_sound_handles(void) {
  static int memory[64];
  const int zero = 0, one = 1;
  OK(MPI_Cart_create(MPI_COMM_SELF, 1, &one, &one, 0, &comm));
  OK(MPI_Graph_create(comm, 1, &one, &zero, 0, &graph));
  OK(MPI_Dist_graph_create_adjacent(comm, 1, &zero, &one, 1, &zero, &one, MPI_INFO_NULL, 0, &weighted_graph));
  OK(MPI_Comm_group(comm, &alone));
  OK(MPI_Comm_remote_group(intercomm, &other));
  OK(MPI_Type_create_hvector(1, 1, 1, types[0] = MPI_INT, &derived));
  close(mkstemp(path));
  OK(MPI_File_open(comm, path, MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  OK(MPI_Info_create(&hints));
  OK(MPI_Info_set(hints, "key", "value"));
  OK(MPI_Precv_init(memory, 1, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &request));
  OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  OK(MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, comm, &window));
  OK(MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN));
  OK(MPI_Win_lock_all(0, window));
  OK(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &dynamic_window));
  OK(MPI_Win_set_errhandler(dynamic_window, MPI_ERRORS_RETURN));
  OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &comm_key, NULL));
  OK(MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &type_key, NULL));
  OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, &window_key, NULL));
  OK(MPI_T_init_thread(MPI_THREAD_SINGLE, memory));
  OK(MPI_T_cvar_handle_alloc(0, NULL, &setting, memory));
  OK(MPI_T_pvar_session_create(&counting));
  OK(MPI_T_pvar_handle_alloc(counting, 0, NULL, &counter, memory));
  OK(MPI_T_event_handle_alloc(0, NULL, MPI_INFO_NULL, &registration));
}

static bool matches(const char* name, const char* pattern) {
  regex_t compiled;
  OK(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB));
  const bool is_found = regexec(&compiled, name, 0, NULL, 0) == 0;
  regfree(&compiled);
  return is_found;
}

static int trials, mistakes;

static bool is_about_pointers(int code) {
  return code == MPI_ERR_ARG || code == MPI_ERR_BUFFER || code == MPI_ERR_BASE || code == MPI_ERR_PORT;
}

static void try(const struct call* call, int index, intptr_t value, const char* how, int class) {
  spoiled_index = index;
  spoiled_value = value;
  const int code = call->make();
  ++trials;
  if (code == class || (class == MPI_ERR_ARG && is_about_pointers(code))) return;
  if (code != MPI_SUCCESS && strncmp(call->name, "MPI_T_", 6) == 0)
    return; /* These have codes of their own. */
  char text[MPI_MAX_ERROR_STRING];
  OK(MPI_Error_string(code, text, &(int){0}));
  printf("%s, with %s %s: %s\n", call->name, call->arguments[index].name, how, text);
  ++mistakes;
}

static bool takes_null_handle(const struct call* call, int role) {
  switch (role) {
    case a_info: return !matches(call->name, "^MPI_Info_|Abi_set");
    case a_request: return matches(call->name, "get_status|Parrived");
    case a_file: return matches(call->name, "errhandler");
    default: return matches(call->name, "get_name");
  }
}

static void try_handles(const struct call* call, int index) {
  const int role = call->arguments[index].role & ~by_address, error = handles[role].error;
  const bool is_indirect = call->arguments[index].role & by_address;
  intptr_t bad[] = {handles[role].freed, role == a_group ? (intptr_t)comm : (intptr_t)alone, -1,
                    handles[role].null};
  const char* const ways[] = {"freed", "of another kind", "garbage", "null"};
  for (int way = 0; way < 4 - takes_null_handle(call, role); ++way)
    try(call, index, is_indirect ? (intptr_t)(bad + way) : bad[way], ways[way], error);
  if (is_indirect) try(call, index, 0, "a null pointer", MPI_ERR_ARG);
  if (role == a_datatype && !matches(call->name, "Type_|type_extent|_size|_elements|Get_count"))
    try(call, index, (intptr_t)uncommitted, "uncommitted", error);
}

static void try_argument(const struct call* call, int index) {
  switch (call->arguments[index].role) {
    case anything: break;
    case a_pointer: return try(call, index, 0, "null", MPI_ERR_ARG);
    case a_count: return try(call, index, -1, "negative", MPI_ERR_COUNT);
    case a_tag: return try(call, index, -99, "negative", MPI_ERR_TAG);
    case a_rank:
    case a_root: {
      const int error = call->arguments[index].role == a_rank ? MPI_ERR_RANK : MPI_ERR_ROOT;
      try(call, index, -99, "negative", error);
      return try(call, index, size, "too high", error);
    }
    default: try_handles(call, index);
  }
}

SCENARIO(each_is_refused_with_its_class, .ranks = 2) {
  OK(MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - rank, 0, &intercomm));
  if (rank == 0) {
    make_sound_handles();
    make_bad_handles();
    for (size_t i = 0; i < sizeof calls / sizeof *calls; ++i) {
      for (int index = 0; calls[i].arguments[index].name; ++index) try_argument(calls + i, index);
    }
    OK(unlink(path));
    OK(MPI_Session_finalize(&session));
    EQUAL(mistakes, 0);
    CHECK(trials > 5000);
  }
  OK(MPI_Barrier(WORLD));
}

SCENARIO(a_handle_is_no_address, .ranks = 1) {
  EQUAL(MPI_Comm_group(WORLD, (MPI_Group*)MPI_GROUP_NULL), MPI_ERR_ARG);
}

SCENARIO(an_active_partitioned_request_stays, .ranks = 1) {
  int sent = 7, received = 0;
  MPI_Request pair[2];
  OK(MPI_Psend_init(&sent, 1, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, pair));
  OK(MPI_Precv_init(&received, 1, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, pair + 1));
  OK(MPI_Startall(2, pair));
  for (int i = 0; i < 2; ++i) {
    EQUAL(MPI_Cancel(pair + i), MPI_ERR_REQUEST);
    EQUAL(MPI_Request_free(pair + i), MPI_ERR_REQUEST);
  }
  OK(MPI_Pready(0, pair[0]));
  OK(MPI_Waitall(2, pair, MPI_STATUSES_IGNORE));
  EQUAL(received, sent);
  for (int i = 0; i < 2; ++i) OK(MPI_Request_free(pair + i));
}
