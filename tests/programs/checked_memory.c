/* Programs for valgrind and AddressSanitizer to watch. They receive into memory that is not initialised, look
 * at all that has come, and free all that they have made. */
#include <pthread.h>

#include "scenario.h"

enum { long_count = 1 << 18, short_count = 64 };

static int* counting_from(int first, int count) {
  int* values = malloc(count * sizeof(int));
  for (int index = 0; index < count; ++index) values[index] = first + index;
  return values;
}

static void check_counting(const int* values, int first, int count) {
  for (int index = 0; index < count; ++index) EQUAL(values[index], first + index);
}

/* An idle sender writes part of a long message into its receiver's memory. */
static void pass_messages(int count) {
  int* values = rank == 0 ? counting_from(7, count) : malloc(count * sizeof(int));
  if (rank == 0) OK(MPI_Send(values, count, MPI_INT, 1, 0, WORLD));
  if (rank == 1) OK(MPI_Recv(values, count, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
  OK(MPI_Bcast(values, count, MPI_INT, 1, WORLD));
  check_counting(values, 7, count);
  OK(MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX, WORLD));
  check_counting(values, 7, count);
  free(values);
}

/* For several laps of a ring, whose writer looks at what it wrote a lap ago. Valgrind rightly complains if
 * such bytes are given to a socket. */
static void pass_bytes_that_were_never_set(void) {
  MPI_Comm host = MPI_COMM_NULL;
  OK(MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host));
  const int rounds = size_of(host) == size ? 300 : 0;
  OK(MPI_Comm_free(&host));
  char* bytes = malloc(300);
  for (int round = 0; round < rounds; ++round) {
    if (rank == 0) OK(MPI_Send(bytes, round, MPI_BYTE, 1, 0, WORLD));
    if (rank == 1) OK(MPI_Recv(bytes, round, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Barrier(WORLD));
  }
  free(bytes);
}

static void put_into_a_window(bool is_dynamic) {
  const MPI_Aint bytes = short_count * sizeof(int);
  int *exposed = malloc(bytes), *own = counting_from(rank, short_count);
  const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Aint here = 0, there = 0;
  if (is_dynamic) {
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window));
    OK(MPI_Win_attach(window, exposed, bytes));
    OK(MPI_Get_address(exposed, &here));
  } else {
    OK(MPI_Win_create(exposed, bytes, 1, MPI_INFO_NULL, WORLD, &window));
  }
  OK(MPI_Sendrecv(&here, 1, MPI_AINT, previous, 0, &there, 1, MPI_AINT, next, 0, WORLD, MPI_STATUS_IGNORE));
  OK(MPI_Win_fence(0, window));
  OK(MPI_Put(own, short_count, MPI_INT, next, there, short_count, MPI_INT, window));
  OK(MPI_Win_fence(0, window));
  check_counting(exposed, previous, short_count);
  OK(MPI_Win_free(&window));
  free(exposed);
  free(own);
}

/* An idle target copies part of a scattered access into its origin's memory. */
static void get_every_other_element(void) {
  enum { count = 4096 };
  int* exposed = counting_from(0, 2 * count);
  MPI_Datatype every_other = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(count, 1, 2, MPI_INT, &every_other));
  OK(MPI_Type_commit(&every_other));
  MPI_Win window = MPI_WIN_NULL;
  OK(MPI_Win_create(exposed, sizeof(int[2 * count]), 1, MPI_INFO_NULL, WORLD, &window));
  for (int round = 0; round < 10 && rank == 0; ++round) {
    int* got = malloc(count * sizeof(int));
    OK(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window));
    OK(MPI_Get(got, count, MPI_INT, 1, 0, 1, every_other, window));
    OK(MPI_Win_unlock(1, window));
    for (int index = 0; index < count; ++index) EQUAL(got[index], 2 * index);
    free(got);
  }
  OK(MPI_Win_free(&window));
  OK(MPI_Type_free(&every_other));
  free(exposed);
}

static void write_and_read_a_file(void) {
  char name[64];
  int owner = getpid();
  OK(MPI_Bcast(&owner, 1, MPI_INT, 0, WORLD));
  snprintf(name, sizeof name, "checked-memory-%d", owner);
  MPI_File file = MPI_FILE_NULL;
  OK(MPI_File_open(WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                   &file));
  int *written = counting_from(rank, short_count), *read = malloc(short_count * sizeof(int));
  OK(MPI_File_write_ordered(file, written, short_count, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_read_at_all(file, rank * short_count * sizeof(int), read, short_count, MPI_INT,
                          MPI_STATUS_IGNORE));
  check_counting(read, rank, short_count);
  OK(MPI_File_close(&file));
  free(written);
  free(read);
}

static void* make_communicators(void* unused) {
  MPI_Comm reversed = MPI_COMM_NULL, shrunk = MPI_COMM_NULL;
  OK(MPI_Comm_split(WORLD, 0, -rank, &reversed));
  OK(MPIX_Comm_revoke(reversed));
  OK(MPIX_Comm_shrink(reversed, &shrunk));
  EQUAL(rank_in(shrunk), size - 1 - rank);
  OK(MPI_Comm_free(&reversed));
  OK(MPI_Comm_free(&shrunk));
  return unused;
}

SCENARIO(a_sound_program, .ranks = 2, .threads = true, .by_hand = true) {
  pass_bytes_that_were_never_set();
  for (int count = 1; count <= long_count; count *= 8) pass_messages(count);
  put_into_a_window(false);
  put_into_a_window(true);
  get_every_other_element();
  write_and_read_a_file();
  pthread_t thread;
  OK(pthread_create(&thread, NULL, make_communicators, NULL));
  OK(pthread_join(thread, NULL));
}

SCENARIO(a_receive_buffer_is_too_short, .ranks = 1, .by_hand = true) {
  int *sent = counting_from(0, short_count), *received = malloc((short_count - 1) * sizeof(int));
  OK(MPI_Sendrecv(sent, short_count, MPI_INT, 0, 0, received, short_count, MPI_INT, 0, 0, WORLD,
                  MPI_STATUS_IGNORE));
  free(sent);
  free(received);
}
