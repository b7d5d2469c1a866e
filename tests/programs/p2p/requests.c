/* Waits, tests, cancellation, persistent and generalized requests, and threads. */
#include <pthread.h>

#include "scenario.h"

static bool was_cancelled(MPI_Request* request) {
  MPI_Status status;
  int cancelled = 0;
  OK(MPI_Cancel(request));
  OK(MPI_Wait(request, &status));
  OK(MPI_Test_cancelled(&status, &cancelled));
  return cancelled;
}

SCENARIO(unmatched_operations_can_be_cancelled, .ranks = 2, .networked = true) {
  int value = 1;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 9, WORLD, &request));
  CHECK(was_cancelled(&request));
  OK(MPI_Issend(&value, 1, MPI_INT, 1 - rank, 0, WORLD, &request));
  CHECK(was_cancelled(&request));
  OK(MPI_Sendrecv(NULL, 0, MPI_INT, 1 - rank, 1, NULL, 0, MPI_INT, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE));
  value = 2;
  OK(MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE));
  EQUAL(value, 2);
}

SCENARIO(persistent_requests_run_again, .ranks = 2, .networked = true) {
  int sent = 0, received = 0;
  MPI_Request pair[2];
  OK(MPI_Recv_init(&received, 1, MPI_INT, 1 - rank, 0, WORLD, pair));
  OK(MPI_Ssend_init(&sent, 1, MPI_INT, 1 - rank, 0, WORLD, pair + 1));
  OK(MPI_Waitall(2, pair, MPI_STATUSES_IGNORE));
  for (sent = 1; sent < 5; ++sent) {
    OK(MPI_Startall(2, pair));
    EQUAL(MPI_Start(pair), MPI_ERR_REQUEST);
    OK(MPI_Waitall(2, pair, MPI_STATUSES_IGNORE));
    CHECK(received == sent && pair[0] != MPI_REQUEST_NULL);
  }
  for (int i = 0; i < 2; ++i) OK(MPI_Request_free(pair + i));
}

SCENARIO(each_family_reports_just_what_has_completed, .ranks = 1) {
  int index = 0, flag = 0, count = 0, indices[3];
  MPI_Request requests[3] = {MPI_REQUEST_NULL};
  MPI_Status statuses[3];
  for (int i = 1; i < 3; ++i) OK(MPI_Irecv(NULL, 0, MPI_INT, 0, i, WORLD, requests + i));
  OK(MPI_Testany(3, requests, &index, &flag, statuses));
  CHECK(!flag && index == MPI_UNDEFINED);
  OK(MPI_Send(NULL, 0, MPI_INT, 0, 2, WORLD));
  OK(MPI_Testall(3, requests, &flag, statuses));
  CHECK(!flag && requests[2] != MPI_REQUEST_NULL);
  OK(MPI_Request_get_status_some(3, requests, &count, indices, statuses));
  CHECK(count == 1 && indices[0] == 2 && requests[2] != MPI_REQUEST_NULL);
  OK(MPI_Waitany(3, requests, &index, statuses));
  CHECK(index == 2 && statuses[0].MPI_TAG == 2 && requests[2] == MPI_REQUEST_NULL);
  OK(MPI_Send(NULL, 0, MPI_INT, 0, 1, WORLD));
  OK(MPI_Waitsome(3, requests, &count, indices, statuses));
  CHECK(count == 1 && indices[0] == 1);
  OK(MPI_Testsome(3, requests, &count, indices, statuses));
  EQUAL(count, MPI_UNDEFINED);
}

SCENARIO(an_error_among_several_requests_is_in_its_status, .ranks = 1) {
  int values[2] = {1, 2};
  MPI_Request requests[2];
  MPI_Status statuses[2] = {{.MPI_ERROR = -1}, {.MPI_ERROR = -1}};
  for (int i = 0; i < 2; ++i) OK(MPI_Irecv(values + i, 1, MPI_INT, 0, 0, WORLD, requests + i));
  for (int i = 0; i < 2; ++i) OK(MPI_Send(values, i + 1, MPI_INT, 0, 0, WORLD));
  EQUAL(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
  CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR == MPI_ERR_TRUNCATE);
}

SCENARIO(an_empty_message_needs_no_type_and_its_status_says_success, .ranks = 1) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status = {.MPI_ERROR = -1};
  OK(MPI_Irecv(NULL, 0, MPI_DATATYPE_NULL, 0, 0, WORLD, &request));
  OK(MPI_Send(NULL, 0, MPI_DATATYPE_NULL, 0, 0, WORLD));
  OK(MPI_Waitall(1, &request, &status));
  OK(status.MPI_ERROR);
}

static void blame_the_tag(MPI_Comm* comm, int* code, ...) {
  if (*comm == WORLD) *code = MPI_ERR_TAG;
}

SCENARIO(a_call_returns_the_code_that_its_handler_leaves, .ranks = 1) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Comm_create_errhandler(blame_the_tag, &handler));
  OK(MPI_Comm_set_errhandler(WORLD, handler));
  EQUAL(MPI_Send(NULL, 0, MPI_INT, 5, 0, WORLD), MPI_ERR_TAG);
  OK(MPI_Comm_call_errhandler(WORLD, MPI_ERR_RANK));
}

SCENARIO(a_freed_send_is_delivered_by_finalize, .ranks = 2, .networked = true) {
  static int data[1 << 18];
  const int count = sizeof data / sizeof *data;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    data[count - 1] = 77;
    OK(MPI_Isend(data, count, MPI_INT, 1, 0, WORLD, &request));
    OK(MPI_Request_free(&request));
  } else {
    OK(MPI_Recv(data, count, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    EQUAL(data[count - 1], 77);
  }
}

static int frees;

static int query(void* state, MPI_Status* status) {
  status->MPI_TAG = *(int*)state;
  return MPI_SUCCESS;
}

static int release(void* state) {
  frees += *(int*)state;
  return MPI_SUCCESS;
}

static void* complete(void* request) {
  OK(MPI_Grequest_complete(*(MPI_Request*)request));
  return NULL;
}

SCENARIO(another_thread_completes_a_generalized_request, .ranks = 1, .threads = true) {
  int state = 12;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  pthread_t helper = 0;
  OK(MPI_Grequest_start(query, release, NULL, &state, &request));
  MPI_Request copy = request;
  OK(pthread_create(&helper, NULL, complete, &copy));
  OK(MPI_Wait(&request, &status));
  OK(pthread_join(helper, NULL));
  CHECK(status.MPI_TAG == state && frees == state);
}

static void* enter_mpi(void* count) {
  *(int*)count += size_of(WORLD);
  return NULL;
}

static int await_a_thread(void* count) {
  pthread_t other = 0;
  OK(pthread_create(&other, NULL, enter_mpi, count));
  return pthread_join(other, NULL);
}

static int await_to_query(void* count, MPI_Status* status) {
  return status ? await_a_thread(count) : MPI_ERR_ARG;
}
static int await_to_cancel(void* count, int is_complete) {
  return is_complete ? MPI_ERR_ARG : await_a_thread(count);
}

static int await_to_delete(MPI_Comm comm, int key, void* value, void* count) {
  (void)comm, (void)key, (void)value;
  return await_a_thread(count);
}

SCENARIO(callbacks_let_other_threads_into_mpi, .ranks = 1, .threads = true) {
  int count = 0, key = MPI_KEYVAL_INVALID;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Grequest_start(await_to_query, await_a_thread, await_to_cancel, &count, &request));
  OK(MPI_Cancel(&request));
  OK(MPI_Grequest_complete(request));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, await_to_delete, &key, &count));
  OK(MPI_Comm_set_attr(WORLD, key, NULL));
  OK(MPI_Comm_delete_attr(WORLD, key));
  EQUAL(count, 4);
}

static void* ping_pong(void* lane) {
  enum { longest = 20000 };
  const int tag = *(int*)lane;
  int* ball = calloc(longest, sizeof *ball);
  for (int stroke = 0; stroke < 600; ++stroke) {
    const int count = stroke % 50 ? 1 : longest;
    if (stroke % 2 == rank) {
      ball[count - 1] = stroke * tag;
      OK(MPI_Send(ball, count, MPI_INT, 1 - rank, tag, WORLD));
    } else {
      OK(MPI_Recv(ball, count, MPI_INT, 1 - rank, tag, WORLD, MPI_STATUS_IGNORE));
      EQUAL(ball[count - 1], stroke * tag);
    }
    /* Long enough for the other side's threads to go to sleep. */
    if (stroke % 100 == tag) usleep(3000);
  }
  free(ball);
  return NULL;
}

SCENARIO(threads_block_and_sleep_independently, .ranks = 2, .threads = true, .networked = true) {
  enum { lanes = 4 };
  pthread_t threads[lanes];
  int tags[lanes] = {1, 2, 3, 4}, level = 0;
  OK(MPI_Query_thread(&level));
  EQUAL(level, MPI_THREAD_MULTIPLE);
  for (int i = 0; i < lanes; ++i) OK(pthread_create(threads + i, NULL, ping_pong, tags + i));
  for (int i = 0; i < lanes; ++i) OK(pthread_join(threads[i], NULL));
}

static void* wait_for_truncated_receives(void* lane) {
  const int tag = *(int*)lane, pair[2] = {0};
  for (int round = 0; round < 20000; ++round) {
    int room = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Irecv(&room, 1, MPI_INT, 0, tag, WORLD, &request));
    OK(MPI_Send(pair, 2, MPI_INT, 0, tag, WORLD));
    EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
  }
  return NULL;
}

/* Each error holds a reference to the communicator, whose count only the rank's lock protects. */
SCENARIO(threads_get_errors_at_once, .ranks = 1, .threads = true) {
  enum { lanes = 4 };
  pthread_t threads[lanes];
  int tags[lanes] = {1, 2, 3, 4};
  for (int i = 0; i < lanes; ++i)
    OK(pthread_create(threads + i, NULL, wait_for_truncated_receives, tags + i));
  for (int i = 0; i < lanes; ++i) OK(pthread_join(threads[i], NULL));
  OK(MPI_Barrier(WORLD));
}

SCENARIO(partitioned_calls_have_large_count_twins, .ranks = 2) {
  int data[4] = {0, 0, 0, rank == 0 ? 7 : 0};
  MPI_Request request;
  if (rank == 0) OK(MPI_Psend_init_c(data, 2, 2, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request));
  if (rank == 1) OK(MPI_Precv_init_c(data, 1, 4, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request));
  OK(MPI_Start(&request));
  if (rank == 0) OK(MPI_Pready_range(0, 1, request));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  EQUAL(data[3], 7);
  OK(MPI_Request_free(&request));
}

/* Run by tests/jobs/routes.cpp. */
SCENARIO(one_short_exchange, .by_hand = true) {
  int other = rank;
  OK(MPI_Sendrecv_replace(&other, 1, MPI_INT, rank ^ 1, 0, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE));
  EQUAL(other, rank ^ 1);
}
