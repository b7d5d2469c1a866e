/* Transfers go on while one of their ranks is outside MPI, and end safely in the middle. */
#include <signal.h>

#include "outside_mpi.h"

/* More than any socket holds. */
enum { long_count = 3 << 20 };

static int* numbered(int count, int first) {
  int* values = malloc(count * sizeof *values);
  for (int i = 0; i < count; ++i) values[i] = first + i;
  return values;
}

static bool is_numbered(const int* values, int count, int first) {
  for (int i = 0; i < count; ++i) {
    if (values[i] != first + i) return false;
  }
  return true;
}

static void send_while_outside_mpi(const char* flag, int count, int round) {
  int* values = numbered(count, rank == 0 ? round : -1);
  if (rank == 0) {
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Isend(values, count, MPI_INT, 1, 0, WORLD, &request));
    stay_outside_mpi(flag);
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  } else {
    OK(MPI_Recv(values, count, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK(is_numbered(values, count, round));
    let_go_on(flag);
  }
  free(values);
}

/* Within a host, the receiver asks for a stream in some rounds, and has to copy the message after all. */
SCENARIO(a_long_message_arrives_while_its_sender_computes, .ranks = 2, .networked = true) {
  const char* flag = scratch_name();
  for (int round = 0; round < 12; ++round)
    send_while_outside_mpi(flag, round < 6 ? 70001 : long_count / 4, round);
  send_while_outside_mpi(flag, long_count, 0);
}

static bool is_across_hosts(void) {
  MPI_Comm host = MPI_COMM_NULL;
  OK(MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host));
  const bool is_alone = size_of(host) == 1;
  OK(MPI_Comm_free(&host));
  return is_alone;
}

SCENARIO(a_send_to_another_host_ends_while_its_receiver_computes, .ranks = 2, .networked = true) {
  const char* flag = scratch_name();
  const bool computes = is_across_hosts();
  int* values = numbered(long_count, rank == 0 ? 5 : -1);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) OK(MPI_Send(values, long_count, MPI_INT, 1, 0, WORLD));
  if (rank == 0 && computes) let_go_on(flag);
  if (rank == 1) OK(MPI_Irecv(values, long_count, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request));
  if (rank == 1 && computes) stay_outside_mpi(flag);
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK(is_numbered(values, long_count, 5));
  free(values);
}

SCENARIO(a_window_answers_while_its_rank_computes, .ranks = 2, .networked = true) {
  const char* flag = scratch_name();
  int *own = numbered(long_count, rank), *seen = numbered(long_count, -1);
  MPI_Win win = MPI_WIN_NULL;
  OK(MPI_Win_create(own, long_count * sizeof *own, sizeof *own, MPI_INFO_NULL, WORLD, &win));
  if (rank == 0) {
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win));
    OK(MPI_Get(seen, long_count, MPI_INT, 1, 0, long_count, MPI_INT, win));
    OK(MPI_Win_flush(1, win));
    OK(MPI_Put(own, long_count, MPI_INT, 1, 0, long_count, MPI_INT, win));
    OK(MPI_Win_unlock(1, win));
    CHECK(is_numbered(seen, long_count, 1));
    let_go_on(flag);
  } else {
    stay_outside_mpi(flag);
  }
  OK(MPI_Win_free(&win));
  CHECK(is_numbered(own, long_count, 0));
  free(own);
  free(seen);
}

/* The two sides cut the buffer differently, and the receiver's has gaps. */
SCENARIO(a_partition_arrives_before_the_next_is_ready, .ranks = 2, .networked = true) {
  enum { partitions = 4, each = 80000, all = partitions * each };
  int* values = numbered(2 * all, 0);
  MPI_Datatype gapped = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &gapped));
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) OK(MPI_Psend_init(values, partitions, each, MPI_INT, 1, 3, WORLD, MPI_INFO_NULL, &request));
  if (rank == 1)
    OK(MPI_Precv_init(values, 2 * partitions, each / 2, committed(gapped), 0, 3, WORLD, MPI_INFO_NULL,
                      &request));
  OK(MPI_Type_free(&gapped));
  for (int round = 0; round < 2; ++round) {
    if (rank == 1) memset(values, -1, sizeof *values * 2 * all);
    OK(MPI_Start(&request));
    for (int partition = partitions - 1; partition >= 0; --partition) {
      if (rank == 0) OK(MPI_Pready(partition, request));
      for (int arrived = rank == 0; !arrived;) OK(MPI_Parrived(request, 2 * partition, &arrived));
      if (rank == 1) EQUAL(values[2L * partition * each], (long)partition * each);
      int is_early = 0;
      if (rank == 1 && partition > 0) OK(MPI_Parrived(request, 0, &is_early));
      CHECK(!is_early);
      OK(MPI_Barrier(WORLD));
    }
    MPI_Status status;
    OK(MPI_Wait(&request, &status));
    for (long i = 0; i < all && rank == 1; ++i) CHECK(values[2 * i] == i && values[2 * i + 1] == -1);
    if (rank == 1) CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == 3);
  }
  OK(MPI_Request_free(&request));
  free(values);
}

/* Both ranks overwrite their buffers as soon as their calls return. A success must have the right data, and a
 * failure must leave the buffer alone (fault rule 1). */
static void check_outcome(int code, int* values, bool is_receiver, int first) {
  CHECK(is_ok_or_fault(code));
  if (code == MPI_SUCCESS && is_receiver) CHECK(is_numbered(values, long_count, first));
  memset(values, 0, long_count * sizeof *values);
}

static bool is_cleared(const int* values) {
  return values[0] == 0 && memcmp(values, values + 1, (long_count - 1) * sizeof *values) == 0;
}

static void wait_for_share(double seconds, int round, int rounds, MPI_Request* request) {
  int is_done = 0;
  for (const double end = MPI_Wtime() + seconds * round / rounds; !is_done && MPI_Wtime() < end;)
    CHECK(is_ok_or_fault(MPI_Request_get_status(*request, &is_done, MPI_STATUS_IGNORE)));
}

/* The first round is not disturbed, and shows how long a transfer takes. */
SCENARIO(a_revocation_in_the_middle_of_a_transfer_frees_both_buffers, .ranks = 2, .networked = true) {
  enum { rounds = 6 };
  double seconds = 0;
  for (int round = 0; round <= rounds; ++round) {
    int* values = numbered(long_count, rank == 0 ? round + 1 : -1);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Comm_dup(WORLD, &comm));
    const double start = MPI_Wtime();
    if (rank == 0) OK(MPI_Isend(values, long_count, MPI_INT, 1, 0, comm, &request));
    if (rank == 1) OK(MPI_Irecv(values, long_count, MPI_INT, 0, 0, comm, &request));
    if (round > 0 && rank == round % 2) {
      wait_for_share(seconds, round, rounds + 2, &request);
      OK(MPIX_Comm_revoke(comm));
    }
    const int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (round == 0) seconds = MPI_Wtime() - start;
    check_outcome(code, values, rank == 1, round + 1);
    OK(MPI_Barrier(WORLD));
    CHECK(is_cleared(values));
    OK(MPI_Comm_free(&comm));
    free(values);
  }
}

static void transfer_until_the_death_of(int victim, bool uses_window) {
  int *values = numbered(long_count, 1), *exposed = numbered(long_count, 1);
  MPI_Win win = MPI_WIN_NULL;
  OK(MPI_Win_create(exposed, long_count * sizeof *exposed, 1, MPI_INFO_NULL, WORLD, &win));
  OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
  OK(MPI_Win_fence(0, win));
  for (int round = 0, code = MPI_SUCCESS; code == MPI_SUCCESS; ++round) {
    const double start = MPI_Wtime();
    if (uses_window) {
      if (rank == 0 && round % 2 == 0)
        code = MPI_Put(values, long_count, MPI_INT, 1, 0, long_count, MPI_INT, win);
      if (rank == 0 && round % 2 == 1)
        code = MPI_Get(values, long_count, MPI_INT, 1, 0, long_count, MPI_INT, win);
      CHECK(is_ok_or_fault(code));
      code = MPI_Win_fence(0, win);
    } else {
      code = rank == 0 ? MPI_Send(values, long_count, MPI_INT, 1, 0, WORLD)
                       : MPI_Recv(values, long_count, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == victim && round == 1) die_in((long)((MPI_Wtime() - start) * 1.5e6) + 1);
    CHECK(code == MPI_SUCCESS ? is_numbered(values, 1000, 1) : code == MPIX_ERR_PROC_FAILED);
  }
  memset(values, 0, long_count * sizeof *values);
  EQUAL(MPI_Win_free(&win), MPIX_ERR_PROC_FAILED);
  memset(exposed, 0, long_count * sizeof *exposed);
  await_failures(WORLD, 1);
  CHECK(is_cleared(values) && is_cleared(exposed));
  free(values);
  free(exposed);
}

SCENARIO(a_sender_dies_in_the_middle, .ranks = 2, .deaths = 1, .networked = true) {
  transfer_until_the_death_of(0, false);
}
SCENARIO(a_receiver_dies_in_the_middle, .ranks = 2, .deaths = 1, .networked = true) {
  transfer_until_the_death_of(1, false);
}
SCENARIO(an_origin_dies_in_the_middle, .ranks = 2, .deaths = 1, .networked = true) {
  transfer_until_the_death_of(0, true);
}
SCENARIO(a_target_dies_in_the_middle, .ranks = 2, .deaths = 1, .networked = true) {
  transfer_until_the_death_of(1, true);
}

/* Only RDMA can take a message from a process of another host whose threads all stand still. The first rounds
 * may find the two still on TCP. */
SCENARIO(a_long_message_leaves_a_stopped_sender, .ranks = 2, .by_hand = true) {
  int sender = getpid();
  OK(MPI_Bcast(&sender, 1, MPI_INT, 0, WORLD));
  for (int round = 1, has_arrived = 0; !has_arrived; ++round) {
    int* values = numbered(long_count, rank == 0 ? round : -1);
    if (rank == 0) {
      OK(MPI_Send(values, long_count, MPI_INT, 1, 0, WORLD));
    } else {
      MPI_Request request = MPI_REQUEST_NULL;
      OK(MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE));
      OK(kill(sender, SIGSTOP));
      OK(MPI_Irecv(values, long_count, MPI_INT, 0, 0, WORLD, &request));
      for (const double end = MPI_Wtime() + 2 * round; !has_arrived && MPI_Wtime() < end;)
        OK(MPI_Test(&request, &has_arrived, MPI_STATUS_IGNORE));
      OK(kill(sender, SIGCONT));
      OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    CHECK(is_numbered(values, long_count, round));
    free(values);
    OK(MPI_Bcast(&has_arrived, 1, MPI_INT, 1, WORLD));
  }
}
