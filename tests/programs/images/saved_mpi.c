/* What a rank has in MPI when mpiexec --heal saves it. Most tests take a checkpoint at the gate "first" and
 * kill a rank at "second", so what lies between runs twice and must count once. */
#include "gates.h"

enum { large = 1 << 19 };

static long* numbers_from(long first, int count) {
  long* numbers = malloc(count * sizeof *numbers);
  for (int i = 0; i < count; ++i) numbers[i] = first + i;
  return numbers;
}

static void check_numbers(const long* numbers, int count, long first, long step) {
  for (int i = 0; i < count; ++i) EQUAL(numbers[i], first + i * step);
}

static int next(void) { return (rank + 1) % size; }
static int previous(void) { return (rank + size - 1) % size; }

SCENARIO(sums, .by_hand = true) {
  long sum = rank + 1;
  const char* const gates[] = {"first", "second", "third"};
  for (int i = 0; i < 3; ++i) {
    OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, WORLD));
    wait_at(gates[i]);
  }
  EQUAL(sum, size * (size + 1) / 2 * size * size);
}

SCENARIO(in_a_collective, .by_hand = true) {
  MPI_Comm reversed;
  OK(MPI_Comm_split(WORLD, 0, -rank, &reversed));
  long* numbers = numbers_from(rank, large);
  announce("first");
  if (rank == 0) await_open("first");
  OK(MPI_Allreduce(MPI_IN_PLACE, numbers, large, MPI_LONG, MPI_SUM, reversed));
  wait_at("second");
  check_numbers(numbers, large, size * (size - 1) / 2, size);
  OK(MPI_Comm_free(&reversed));
}

/* One large message has a receive posted, one has none, and the small ones have arrived unexpected. */
SCENARIO(with_pending_requests, .by_hand = true) {
  long *sent = numbers_from(rank, large), *early = numbers_from(-1, large), *late = numbers_from(-1, large);
  long sum = 0;
  MPI_Request requests[4];
  OK(MPI_Irecv(early, large, MPI_LONG, previous(), 1, WORLD, &requests[0]));
  OK(MPI_Isend(sent, large, MPI_LONG, next(), 1, WORLD, &requests[1]));
  OK(MPI_Isend(sent, large, MPI_LONG, next(), 2, WORLD, &requests[2]));
  OK(MPI_Iallreduce(sent, &sum, 1, MPI_LONG, MPI_SUM, WORLD, &requests[3]));
  for (long i = 0; i < 10; ++i) OK(MPI_Send(&i, 1, MPI_LONG, next(), 3, WORLD));
  wait_at("first");
  for (long i = 0, got = -1; i < 10; ++i) {
    OK(MPI_Recv(&got, 1, MPI_LONG, MPI_ANY_SOURCE, 3, WORLD, MPI_STATUS_IGNORE));
    EQUAL(got, i);
  }
  OK(MPI_Recv(late, large, MPI_LONG, previous(), 2, WORLD, MPI_STATUS_IGNORE));
  OK(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE));
  wait_at("second");
  check_numbers(early, large, previous(), 1);
  check_numbers(late, large, previous(), 1);
  EQUAL(sum, size * (size - 1) / 2);
  int has_more = 1;
  OK(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &has_more, MPI_STATUS_IGNORE));
  CHECK(!has_more);
}

static void add_to_all(MPI_Win window, long amount) {
  int members = 0;
  MPI_Group group;
  OK(MPI_Win_get_group(window, &group));
  OK(MPI_Group_size(group, &members));
  OK(MPI_Group_free(&group));
  for (int to = 0; to < members; ++to)
    OK(MPI_Accumulate(&amount, 1, MPI_LONG, to, 0, 1, MPI_LONG, MPI_SUM, window));
  OK(MPI_Win_flush_all(window));
}

SCENARIO(with_windows, .by_hand = true) {
  enum { allocated, shared, created, kinds };
  MPI_Comm host;
  MPI_Win windows[kinds];
  long* own[kinds] = {[created] = malloc(sizeof(long))};
  OK(MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host));
  OK(MPI_Win_allocate(sizeof(long), 1, MPI_INFO_NULL, WORLD, &own[allocated], &windows[allocated]));
  OK(MPI_Win_allocate_shared(2 * sizeof(long), 1, MPI_INFO_NULL, host, &own[shared], &windows[shared]));
  OK(MPI_Win_create(own[created], sizeof(long), 1, MPI_INFO_NULL, WORLD, &windows[created]));
  for (int kind = 0; kind < kinds; ++kind) *own[kind] = 0;
  OK(MPI_Barrier(WORLD));
  for (int kind = 0; kind < kinds; ++kind) OK(MPI_Win_lock_all(0, windows[kind]));

  for (int kind = 0; kind < kinds; ++kind) add_to_all(windows[kind], 1);
  wait_at("first");
  for (int kind = 0; kind < kinds; ++kind) add_to_all(windows[kind], 100);
  wait_at("second");

  own[shared][1] = 7 + rank_in(host);
  OK(MPI_Win_sync(windows[shared]));
  OK(MPI_Barrier(WORLD));
  OK(MPI_Win_sync(windows[shared]));
  for (int other = 0; other < size_of(host); ++other)
    EQUAL(own[shared][2 * (other - rank_in(host)) + 1], 7 + other);
  for (int kind = 0; kind < kinds; ++kind) {
    OK(MPI_Win_unlock_all(windows[kind]));
    EQUAL(*own[kind], 101 * (kind == shared ? size_of(host) : size));
    OK(MPI_Win_free(&windows[kind]));
  }
}

/* The last rank is late, so the checkpoint finds the others in MPI_Win_allocate. */
SCENARIO(in_window_creation, .by_hand = true) {
  MPI_Win window;
  long* own = NULL;
  announce("first");
  if (rank == size - 1) await_open("first");
  OK(MPI_Win_allocate(sizeof(long), 1, MPI_INFO_NULL, WORLD, &own, &window));
  *own = 0;
  OK(MPI_Win_lock_all(0, window));
  OK(MPI_Barrier(WORLD));
  add_to_all(window, 1);
  wait_at("second");
  OK(MPI_Win_unlock_all(window));
  EQUAL(*own, size);
  OK(MPI_Win_free(&window));
}

static void add_in_file(MPI_File file, long amount) {
  long value = 0;
  OK(MPI_File_read_at_all(file, rank * sizeof value, &value, 1, MPI_LONG, MPI_STATUS_IGNORE));
  value += amount;
  OK(MPI_File_write_at_all(file, rank * sizeof value, &value, 1, MPI_LONG, MPI_STATUS_IGNORE));
  OK(MPI_File_write_ordered(file, &value, 1, MPI_LONG, MPI_STATUS_IGNORE));
}

/* The file has a counter for each rank, and then each value that the counters have had. */
SCENARIO(with_an_mpi_file, .by_hand = true) {
  MPI_File file;
  const MPI_Offset row = size * sizeof(long);
  OK(MPI_File_open(WORLD, "counters", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  OK(MPI_File_set_size(file, row));
  OK(MPI_File_seek_shared(file, row, MPI_SEEK_SET));
  add_in_file(file, rank + 1);
  wait_at("first");
  add_in_file(file, 100);
  wait_at("second");
  add_in_file(file, 1000);
  OK(MPI_File_close(&file));
}

/* Each message says which it is, so one that is lost or comes twice is noticed. */
static void exchange_until(const char* gate, long* round, int rounds_after) {
  announce(gate);
  for (int is_over = 0; !is_over || rounds_after-- > 0; ++*round) {
    const int count = *round % 4 == 0 ? 40000 : 3;
    long *sent = numbers_from(*round * size + rank, count), *got = numbers_from(-1, count);
    OK(MPI_Sendrecv(sent, count, MPI_LONG, next(), 0, got, count, MPI_LONG, previous(), 0, WORLD,
                    MPI_STATUS_IGNORE));
    check_numbers(got, count, *round * size + previous(), 1);
    free(sent);
    free(got);
    is_over = is_open(gate);
    OK(MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_LAND, WORLD));
  }
}

SCENARIO(in_traffic, .by_hand = true) {
  long round = 0;
  exchange_until("first", &round, 0);
  /* After a checkpoint, a link returns to UCX only once it has carried 64 packets. */
  exchange_until("second", &round, 200);
}

SCENARIO(with_a_port, .by_hand = true) {
  char port[MPI_MAX_PORT_NAME];
  OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL));
  OK(MPI_Open_port(MPI_INFO_NULL, port));
  if (rank == 0) OK(MPI_Publish_name("service", MPI_INFO_NULL, port));
  wait_at("first");
}

SCENARIO(ends, .by_hand = true) {
  wait_at("first");
  OK(MPI_Barrier(WORLD));
  if (rank == 1 && strcmp(arguments[2], "abort") == 0) MPI_Abort(WORLD, 7);
  if (rank == 1 && strcmp(arguments[2], "exit") == 0) exit(3);
  volatile int* volatile nowhere = NULL;
  if (rank == 1) *nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
  MPI_Barrier(WORLD);
}
