/* What holds of collectives beyond their data: lifetimes, order, rounding, bad arguments and faults. */
#include <math.h>

#include "collective_forms.h"

SCENARIO(a_barrier_holds_everyone_for_the_last, .ranks = 5, .networked = true) {
  for (int last = 0; last < size; ++last) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == last) {
      for (int i = 1; i < size; ++i)
        OK(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, last, WORLD, MPI_STATUS_IGNORE));
    }
    OK(MPI_Ibarrier(WORLD, &request));
    for (int i = 0, is_done = 0; rank != last && i < 50; ++i) {
      OK(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
      CHECK(!is_done);
    }
    if (rank != last) OK(MPI_Send(NULL, 0, MPI_INT, last, last, WORLD));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
}

SCENARIO(every_rank_gets_the_same_bits_every_time, .ranks = 7, .networked = true) {
  enum { most = 40000 };
  static double own[most], sum[most], again[most];
  for (int i = 0; i < most; ++i) own[i] = sin(i + rank * 1.7) * pow(10, (i + rank) % 13);
  for (int count = 4; count <= most; count *= 100) {
    OK(MPI_Allreduce(own, sum, count, MPI_DOUBLE, MPI_SUM, WORLD));
    memcpy(again, own, sizeof own);
    OK(MPI_Allreduce(MPI_IN_PLACE, again, count, MPI_DOUBLE, MPI_SUM, WORLD));
    OK(MPI_Bcast(again, count, MPI_DOUBLE, size - 1, WORLD));
    CHECK(memcmp((char*)sum, (char*)again, count * sizeof(double)) == 0);
  }
}

/* A communicator's first collectives and its nonblocking ones use messages, and the later ones shared memory.
 */
SCENARIO(the_bits_do_not_depend_on_the_form_or_the_age_of_the_communicator, .ranks = 5, .networked = true) {
  enum { most = 50000, calls = 20 };
  static double own[most], first[most], later[most];
  for (int i = 0; i < most; ++i) own[i] = sin(i + rank * 1.7) * pow(10, (i + rank) % 13);
  for (int count = 5; count <= most; count *= 10) {
    MPI_Comm fresh = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    OK(MPI_Comm_dup(WORLD, &fresh));
    OK(MPI_Iallreduce(own, first, count, MPI_DOUBLE, MPI_SUM, fresh, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    for (int call = 0; call < calls; ++call) {
      OK(MPI_Allreduce(own, later, count, MPI_DOUBLE, MPI_SUM, fresh));
      CHECK(memcmp((char*)first, (char*)later, count * sizeof(double)) == 0);
    }
    OK(MPI_Ireduce_scatter_block(own, first, count / size, MPI_DOUBLE, MPI_SUM, fresh, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Reduce_scatter_block(own, later, count / size, MPI_DOUBLE, MPI_SUM, fresh));
    CHECK(memcmp((char*)first, (char*)later, count / size * sizeof(double)) == 0);
    OK(MPI_Comm_free(&fresh));
  }
}

SCENARIO(a_root_may_run_far_ahead_of_a_late_rank, .ranks = 4) {
  static int values[40000];
  for (int round = 0; round < 300; ++round) {
    const int count = round % 3 == 0 ? 1 : round % 3 == 1 ? 1000 : 40000;
    if (rank == 2 && round % 100 == 30) usleep(20000);
    values[0] = values[count - 1] = rank == 0 ? round : -1;
    OK(MPI_Bcast(values, count, MPI_INT, 0, WORLD));
    CHECK(values[0] == round && values[count - 1] == round);
  }
}

SCENARIO(long_sums_are_right_in_every_slice, .ranks = 2) {
  enum { most = 1200007 };
  static int own[most], sum[most + 1];
  for (int count = most; count > 5000; count /= 3) {
    for (int i = 0; i < count; ++i) own[i] = i * (rank + 1);
    sum[count] = -1;
    OK(MPI_Allreduce(own, sum, count, MPI_INT, MPI_SUM, WORLD));
    OK(MPI_Allreduce(MPI_IN_PLACE, own, count, MPI_INT, MPI_SUM, WORLD));
    for (int i = 0; i < count; ++i) CHECK(sum[i] == 3 * i && own[i] == 3 * i);
    EQUAL(sum[count], -1);
  }
}

SCENARIO(persistent_collectives_restart_in_any_order, .ranks = 4, .networked = true) {
  int own[2] = {0}, sums[2];
  MPI_Request requests[2];
  for (int i = 0; i < 2; ++i)
    OK(MPI_Allreduce_init(own + i, sums + i, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, requests + i));
  for (int round = 0; round < 20; ++round) {
    own[0] = round;
    own[1] = rank;
    OK(MPI_Start(requests + rank % 2));
    if (rank == 1) OK(MPI_Barrier(WORLD));
    OK(MPI_Start(requests + 1 - rank % 2));
    if (rank != 1) OK(MPI_Barrier(WORLD));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    EQUAL(sums[0], round * size);
    EQUAL(sums[1], size * (size - 1) / 2);
  }
  for (int i = 0; i < 2; ++i) OK(MPI_Request_free(requests + i));
}

SCENARIO(a_pending_collective_keeps_what_it_was_given, .ranks = 3) {
  int own[2] = {rank, -rank}, all[6];
  MPI_Count counts[3] = {1, 1, 1};
  MPI_Aint places[3] = {2, 1, 0};
  MPI_Datatype pair = MPI_DATATYPE_NULL;
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_Comm_dup(WORLD, &copy));
  OK(MPI_Type_contiguous(2, MPI_INT, &pair));
  OK(MPI_Type_commit(&pair));
  OK(MPI_Allgatherv_init_c(own, 1, pair, all, counts, places, pair, copy, MPI_INFO_NULL, &request));
  memset(counts, 0, sizeof counts);
  memset(places, 0, sizeof places);
  OK(MPI_Type_free(&pair));
  OK(MPI_Comm_free(&copy));
  OK(MPI_Start(&request));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  for (int r = 0; r < size; ++r) EQUAL(all[2 * (2 - r) + 1], -r);
  OK(MPI_Request_free(&request));
}

SCENARIO(a_truncation_leaves_nobody_waiting, .ranks = 4) {
  int own[2] = {rank, rank}, all[5] = {[4] = untouched};
  // Often enough for the communicator to turn to shared memory.
  for (int round = 0; round < 10; ++round) {
    EQUAL(MPI_Gather(own, rank == 2 ? 2 : 1, MPI_INT, all, 1, MPI_INT, 0, WORLD),
          rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    EQUAL(MPI_Allgather(own, 2, MPI_INT, all, 1, MPI_INT, WORLD), MPI_ERR_TRUNCATE);
    EQUAL(all[4], untouched);
    OK(MPI_Barrier(WORLD));
  }
}

SCENARIO(wrong_arguments_give_their_classes, .ranks = 2) {
  int in[2] = {0}, out[2] = {0};
  const int negative[2] = {1, -1}, places[2] = {0, 1};
  EQUAL(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
  EQUAL(MPI_Bcast(in, 1, MPI_INT, size, WORLD), MPI_ERR_ROOT);
  EQUAL(MPI_Bcast(in, 1, MPI_INT, MPI_ROOT, WORLD), MPI_ERR_ROOT);
  EQUAL(MPI_Bcast(in, -1, MPI_INT, 0, WORLD), MPI_ERR_COUNT);
  EQUAL(MPI_Bcast(NULL, 1, MPI_INT, 0, WORLD), MPI_ERR_BUFFER);
  EQUAL(MPI_Bcast(in, 1, MPI_DATATYPE_NULL, 0, WORLD), MPI_ERR_TYPE);
  EQUAL(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
  EQUAL(MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
  EQUAL(MPI_Allreduce(in, out, 1, MPI_INT, MPI_OP_NULL, WORLD), MPI_ERR_OP);
  EQUAL(MPI_Allreduce(in, out, 1, MPI_INT, MPI_REPLACE, WORLD), MPI_ERR_OP);
  EQUAL(MPI_Allreduce(in, out, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP);
  EQUAL(MPI_Allgatherv(in, 1, MPI_INT, out, negative, places, MPI_INT, WORLD), MPI_ERR_COUNT);
  EQUAL(MPI_Allgatherv(in, 1, MPI_INT, out, NULL, places, MPI_INT, WORLD), MPI_ERR_ARG);
  EQUAL(MPI_Reduce_scatter(in, out, negative, MPI_INT, MPI_SUM, WORLD), MPI_ERR_COUNT);
  EQUAL(MPI_Neighbor_alltoall(in, 1, MPI_INT, out, 1, MPI_INT, WORLD), MPI_ERR_TOPOLOGY);
  OK(MPI_Barrier(WORLD));
}

SCENARIO(a_death_at_any_instant_gives_right_data_or_an_error, .ranks = 6, .deaths = 1, .networked = true) {
  enum { most = 60000 };
  static int own[most], sum[most];
  int code = MPI_SUCCESS;
  OK(MPI_Barrier(WORLD));
  if (rank == 2) die_in(getpid() % 20000);
  for (int round = 0; code == MPI_SUCCESS; ++round) {
    const int count = round % 2 == 0 ? 6 : most;
    for (int i = 0; i < count; ++i) own[i] = round + i;
    code = MPI_Allreduce(own, sum, count, MPI_INT, MPI_SUM, WORLD);
    for (int i = 0; code == MPI_SUCCESS && i < count; ++i) EQUAL(sum[i], size * (round + i));
    if (code == MPI_SUCCESS)
      code = MPI_Alltoall(own, count / size, MPI_INT, sum, count / size, MPI_INT, WORLD);
    if (code == MPI_SUCCESS) EQUAL(sum[count - 1], round + (rank + 1) * (count / size) - 1);
  }
  EQUAL(code, MPIX_ERR_PROC_FAILED);
}

SCENARIO(a_persistent_collective_fails_just_where_the_dead_had_not_finished, .ranks = 3, .deaths = 1,
         .flags = "--failure-timeout 3600") {
  int value = rank == 0 ? 42 : 0;
  MPI_Request request = MPI_REQUEST_NULL, pending = MPI_REQUEST_NULL;
  OK(MPI_Bcast_init(&value, 1, MPI_INT, 0, WORLD, MPI_INFO_NULL, &request));
  OK(MPI_Barrier_init(WORLD, MPI_INFO_NULL, &pending));
  OK(MPI_Barrier(WORLD));
  if (rank != 0) await_failures(WORLD, 1);
  OK(MPI_Start(&request));
  OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  if (rank == 0) die();
  EQUAL(value, 42);
  OK(MPI_Start(rank == 1 ? &request : &pending));
  EQUAL(MPI_Wait(rank == 1 ? &request : &pending, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  OK(MPI_Request_free(&request));
  OK(MPI_Request_free(&pending));
}

SCENARIO(a_collective_outlasts_a_death_by_the_failure_timeout_at_most, .ranks = 3, .deaths = 1,
         .flags = "--with-ft ulfm --failure-timeout 1") {
  int value = 0, all[3];
  if (rank != 2)
    EQUAL(MPI_Gather(&value, 1, MPI_INT, all, 1, MPI_INT, 0, WORLD),
          rank == 0 ? MPIX_ERR_PROC_FAILED : MPI_SUCCESS);
  if (rank == 1) die();
}

SCENARIO(a_revocation_ends_collectives_that_wait, .ranks = 4, .networked = true) {
  enum { count = 100000 };
  static int own[count], sum[count];
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    for (int i = 1; i < size; ++i) OK(MPI_Recv(NULL, 0, MPI_INT, i, 0, WORLD, MPI_STATUS_IGNORE));
    OK(MPIX_Comm_revoke(WORLD));
  }
  OK(MPI_Iallreduce(own, sum, count, MPI_INT, MPI_SUM, WORLD, &request));
  if (rank != 0) CHECK(is_ok_or_fault(MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD)));
  EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  EQUAL(MPI_Bcast(own, 0, MPI_INT, rank, WORLD), MPIX_ERR_REVOKED);
}

SCENARIO(counts_are_true_beyond_two_gibibytes, .ranks = 2, .by_hand = true) {
  const MPI_Count count = (1LL << 31) + 4099;
  unsigned char* data = calloc(count, 1);
  data[count - 1] = data[count / 2] = rank + 1;
  OK(MPI_Allreduce_c(MPI_IN_PLACE, data, count, MPI_UNSIGNED_CHAR, MPI_SUM, WORLD));
  EQUAL(data[count - 1] + data[count / 2], 6);
  data[count - 1] = rank;
  OK(MPI_Bcast_c(data, count, MPI_BYTE, 1, WORLD));
  EQUAL(data[count - 1], 1);
  free(data);
}
