/* Sessions, partitioned communication and the tool interface. */
#include "scenario.h"

static MPI_Comm world_of(MPI_Session session, const char* tag) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
  OK(MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
  OK(MPI_Group_free(&group));
  return comm;
}

SCENARIO(sessions_open_and_close_any_number_of_times, .ranks = 3, .bare = true, .networked = true) {
  for (int round = 0; round < 3; ++round) {
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    char name[MPI_MAX_PSET_NAME_LEN];
    int length = sizeof name, count = 1, initialized = 1;
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 1, &length, name));
    CHECK(strcmp(name, "mpi://SELF") == 0);
    EQUAL(MPI_Group_from_session_pset(session, "mpi://NOBODY", &group), MPI_ERR_ARG);
    MPI_Comm comm = world_of(session, "round");
    OK(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm));
    OK(MPI_Initialized(&initialized));
    CHECK(count == 3 && !initialized);
    OK(MPI_Comm_free(&comm));
    OK(MPI_Session_finalize(&session));
  }
}

SCENARIO(a_sessions_buffer_serves_only_its_own_communicators, .ranks = 1, .bare = true) {
  MPI_Session with = MPI_SESSION_NULL, without = MPI_SESSION_NULL;
  OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &with));
  OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &without));
  OK(MPI_Session_attach_buffer(with, MPI_BUFFER_AUTOMATIC, 0));
  MPI_Comm buffered = world_of(with, "a"), plain = world_of(without, "b");
  EQUAL(MPI_Bsend(&rank, 1, MPI_INT, 0, 0, plain), MPI_ERR_BUFFER);
  OK(MPI_Bsend(&rank, 1, MPI_INT, 0, 0, buffered));
  OK(MPI_Recv(&rank, 1, MPI_INT, 0, 0, buffered, MPI_STATUS_IGNORE));
  OK(MPI_Session_finalize(&with));
  OK(MPI_Session_finalize(&without));
}

SCENARIO(rule_2_ending_with_a_session_open_is_a_failure, .ranks = 2, .deaths = 1, .bare = true) {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Group failed = MPI_GROUP_NULL;
  int flag = 1, count = 0;
  OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  MPI_Comm comm = world_of(session, "doomed");
  OK(MPIX_Comm_agree(comm, &flag));
  if (rank_in(comm) == 1) exit(0);
  EQUAL(MPI_Barrier(comm), MPIX_ERR_PROC_FAILED);
  OK(MPIX_Comm_get_failed(comm, &failed));
  OK(MPI_Group_size(failed, &count));
  EQUAL(count, 1);
  OK(MPI_Session_finalize(&session));
}

SCENARIO(partitioned_pairs_match_in_the_order_of_creation, .ranks = 2, .networked = true) {
  enum { items = 6000 };
  static int data[2][items];
  MPI_Request pair[2];
  for (int i = 0; i < 2; ++i) {
    if (rank == 0) OK(MPI_Psend_init(data[i], 3, items / 3, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, pair + i));
    if (rank == 1) OK(MPI_Precv_init(data[i], 2, items / 2, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, pair + i));
  }
  for (int round = 1; round < 4; ++round) {
    OK(MPI_Startall(2, pair));
    for (int i = 1; rank == 0 && i >= 0; --i) {
      data[i][items - 1] = round * 10 + i;
      OK(MPI_Pready_range(1, 2, pair[i]));
      EQUAL(MPI_Pready(3, pair[i]), MPI_ERR_ARG);
      OK(MPI_Pready(0, pair[i]));
    }
    for (int arrived = 0; rank == 1 && !arrived;) OK(MPI_Parrived(pair[0], 1, &arrived));
    EQUAL(data[0][items - 1], round * 10);
    OK(MPI_Waitall(2, pair, MPI_STATUSES_IGNORE));
    EQUAL(data[1][items - 1], round * 10 + 1);
  }
  for (int i = 0; i < 2; ++i) OK(MPI_Request_free(pair + i));
}

SCENARIO(a_partitioned_send_to_the_dead_ends_with_partitions_unready, .ranks = 2, .deaths = 1) {
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Psend_init(&size, 1, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request));
  OK(MPI_Start(&request));
  lose_rank(1);
  EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
}

static void start_tools(void) {
  int provided = 0;
  EQUAL(MPI_T_cvar_get_num(&provided), MPI_T_ERR_NOT_INITIALIZED);
  OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
}

static MPI_T_cvar_handle control(const char* name) {
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  int index = 0, count = 0;
  OK(MPI_T_cvar_get_index(name, &index));
  OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
  return handle;
}

SCENARIO(control_variables_are_the_real_settings, .ranks = 1, .flags = "--unexpected-limit 2k") {
  MPI_Count bytes = 0;
  int choice = 1;
  start_tools();
  MPI_T_cvar_handle limit = control("unexpected_limit");
  OK(MPI_T_cvar_read(limit, &bytes));
  EQUAL(bytes, 2048);
  EQUAL(MPI_T_cvar_write(limit, &(MPI_Count){-1}), MPI_T_ERR_INVALID);
  EQUAL(MPI_T_cvar_write(control("transport"), &choice), MPI_T_ERR_CVAR_SET_NEVER);
  EQUAL(MPI_T_cvar_get_index("nonsense", &choice), MPI_T_ERR_INVALID_NAME);
  OK(MPI_T_cvar_write(limit, &(MPI_Count){0}));

  /* With no room for early messages, a short send soon waits for its receive. */
  MPI_Request request = MPI_REQUEST_NULL;
  int done = 1, sent = 0;
  for (; done && sent < 10; ++sent) {
    OK(MPI_Isend(&size, 1, MPI_INT, 0, 0, WORLD, &request));
    OK(MPI_Iprobe(0, 1, WORLD, &done, MPI_STATUS_IGNORE));
    OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  }
  CHECK(!done);
  while (sent-- > 0) OK(MPI_Recv(&choice, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  OK(MPI_T_finalize());
}

SCENARIO(a_performance_variable_counts_while_it_runs, .ranks = 1) {
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
  unsigned long long bytes = 0;
  int index = 0, count = 0;
  start_tools();
  OK(MPI_T_pvar_get_index("bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE, &index));
  OK(MPI_T_pvar_session_create(&session));
  OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
  for (int step = 0; step < 4; ++step) {
    if (step == 1) OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    if (step == 3) OK(MPI_T_pvar_stop(session, handle));
    OK(MPI_Sendrecv_replace(&count, 1, MPI_INT, 0, 0, 0, 0, WORLD, MPI_STATUS_IGNORE));
  }
  OK(MPI_T_pvar_readreset(session, handle, &bytes));
  EQUAL(bytes, 2 * sizeof count);
  OK(MPI_T_pvar_read(session, handle, &bytes));
  EQUAL(bytes, 0);
  OK(MPI_T_pvar_session_free(&session));
  EQUAL(MPI_T_pvar_read(session, handle, &bytes), MPI_T_ERR_INVALID_SESSION);
}

static void note(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety safety,
                 void* into) {
  CHECK(registration && safety == MPI_T_CB_REQUIRE_MPI_RESTRICTED);
  OK(MPI_T_event_read(event, 0, into));
}

static void listen_for(const char* name, int* into) {
  MPI_T_event_registration registration = NULL;
  int index = 0;
  OK(MPI_T_event_get_index(name, &index));
  OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration));
  OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, into, note));
}

SCENARIO(deaths_and_revocations_are_events, .ranks = 2, .deaths = 1) {
  static int failed = -1, revoked = -1;
  start_tools();
  listen_for("process_failed", &failed);
  listen_for("communicator_revoked", &revoked);
  lose_rank(1);
  CHECK(failed == 1 && revoked == -1);
  OK(MPIX_Comm_revoke(WORLD));
  CHECK(MPI_Comm_fromint(revoked) == WORLD);
}

static int revoked_at_exit = -1;

static void revoke_and_finalize(void) {
  OK(MPIX_Comm_revoke(WORLD));
  CHECK(MPI_Comm_fromint(revoked_at_exit) == WORLD);
  OK(MPI_Finalize());
}

SCENARIO(events_reach_an_exit_handler, .ranks = 1, .bare = true) {
  EQUAL(atexit(revoke_and_finalize), 0);
  OK(MPI_Init(NULL, NULL));
  start_tools();
  listen_for("communicator_revoked", &revoked_at_exit);
}
