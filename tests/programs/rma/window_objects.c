/* Making windows, their attributes and info, and what they refuse. */
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#include "deny_cma.h"
#include "window_ways.h"

static MPI_Info hint(const char* key, const char* value) {
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Info_create(&info));
  OK(MPI_Info_set(info, key, value));
  return info;
}

static bool has_hint(MPI_Win win, const char* key, const char* expected) {
  MPI_Info info = MPI_INFO_NULL;
  char value[64] = "";
  int length = sizeof value, is_set = 0;
  OK(MPI_Win_get_info(win, &info));
  OK(MPI_Info_get_string(info, key, &length, value, &is_set));
  OK(MPI_Info_free(&info));
  return strcmp(value, expected) == 0;
}

static void* attribute(MPI_Win win, int key) {
  void* value = NULL;
  int is_set = 0;
  OK(MPI_Win_get_attr(win, key, &value, &is_set));
  CHECK(is_set);
  return value;
}

SCENARIO(shared_parts_follow_one_another, .ranks = 4) {
  char *own = NULL, *first = NULL, *part = NULL;
  MPI_Aint bytes = 0;
  MPI_Win win = MPI_WIN_NULL;
  int unit = 0;
  OK(MPI_Win_allocate_shared(3 * rank, rank + 1, MPI_INFO_NULL, WORLD, &own, &win));
  memset(own, 'a' + rank, 3 * rank);
  OK(MPI_Win_fence(0, win));
  OK(MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first));
  CHECK(bytes == 3 && unit == 2 && memcmp(first, "bbbccccccddddddddd", 18) == 0);
  OK(MPI_Win_shared_query(win, 3, &bytes, &unit, &part));
  CHECK(bytes == 9 && unit == 4 && part == first + 9);
  char fetched = 0;
  OK(MPI_Get(&fetched, 1, MPI_CHAR, 3, 2, 1, MPI_CHAR, win));
  OK(MPI_Win_fence(0, win));
  EQUAL(fetched, 'd');
  OK(MPI_Win_free(&win));
}

SCENARIO(an_empty_part_among_gaps_has_no_address, .ranks = 2) {
  MPI_Info info = hint("alloc_shared_noncontig", "true");
  MPI_Win win = MPI_WIN_NULL;
  MPI_Aint bytes = 0;
  void *own = NULL, *part = NULL;
  int unit = 0;
  OK(MPI_Win_allocate_shared(rank, 1, info, WORLD, &own, &win));
  OK(MPI_Win_shared_query(win, rank, &bytes, &unit, &part));
  CHECK(bytes == rank && part == (rank == 0 ? NULL : own));
  OK(MPI_Win_free(&win));
  OK(MPI_Info_free(&info));
}

SCENARIO(allocated_parts_are_aligned, .ranks = 3, .networked = true) {
  for (long alignment = 16; alignment < 1 << 22; alignment *= 16) {
    char text[32], *own = NULL, seen = 0;
    snprintf(text, sizeof text, "%ld", alignment);
    MPI_Info info = hint("mpi_minimum_memory_alignment", text);
    MPI_Win win = MPI_WIN_NULL;
    OK(MPI_Win_allocate_c(1 + rank * 40000L, 1, info, WORLD, &own, &win));
    EQUAL((uintptr_t)own % alignment, 0);
    *own = (char)(rank + 1);
    OK(MPI_Win_fence(0, win));
    OK(MPI_Get(&seen, 1, MPI_CHAR, 1, 0, 1, MPI_CHAR, win));
    OK(MPI_Win_fence(0, win));
    EQUAL(seen, 2);
    OK(MPI_Win_free(&win));
    OK(MPI_Info_free(&info));
  }
}

SCENARIO(windows_keep_no_descriptors, .ranks = 2) {
  enum { count = 200 };
  MPI_Win wins[count];
  OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){count / 4, count / 4}));
  for (int i = 0; i < count; ++i) {
    void* own = NULL;
    OK(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, WORLD, &own, &wins[i]));
  }
  for (int i = 0; i < count; ++i) OK(MPI_Win_free(&wins[i]));
}

/* Each member adds to a counter of the next, in memory that must start as zeros. */
static void count_in_a_new_window(MPI_Comm comm, int longs) {
  const long one = 1;
  long* own = NULL;
  int position = 0, members = 0;
  MPI_Win win = MPI_WIN_NULL;
  OK(MPI_Comm_rank(comm, &position));
  OK(MPI_Comm_size(comm, &members));
  OK(MPI_Win_allocate(longs * (MPI_Aint)sizeof one, sizeof one, MPI_INFO_NULL, comm, &own, &win));
  for (int i = 0; i < longs; ++i) EQUAL(own[i], 0);
  for (int round = 1; round <= 3; ++round) {
    OK(MPI_Win_fence(0, win));
    OK(MPI_Accumulate(&one, 1, MPI_LONG, (position + 1) % members, 0, 1, MPI_LONG, MPI_SUM, win));
    OK(MPI_Win_fence(0, win));
    EQUAL(own[0], round);
  }
  memset(own, -1, longs * sizeof one);
  OK(MPI_Win_free(&win));
}

/* More ranks than have their counts of fences in one cache line. */
SCENARIO(a_freed_window_leaves_no_trace_in_the_next, .ranks = 10) {
  MPI_Comm reversed = MPI_COMM_NULL, half = MPI_COMM_NULL;
  OK(MPI_Comm_split(WORLD, 0, -rank, &reversed));
  OK(MPI_Comm_split(WORLD, rank < 5, 0, &half));
  count_in_a_new_window(WORLD, 600);
  count_in_a_new_window(WORLD, 600);
  count_in_a_new_window(reversed, 1 + rank);
  count_in_a_new_window(WORLD, 2000);
  if (rank < 5) count_in_a_new_window(half, 1);
  count_in_a_new_window(WORLD, 1);
  OK(MPI_Comm_free(&reversed));
  OK(MPI_Comm_free(&half));
}

static void put_to_the_next(const struct window* w) {
  const int next = (rank + 1) % size;
  OK(MPI_Win_fence(0, w->win));
  OK(MPI_Put(&next, 1, MPI_INT, next, w->at[next], 1, MPI_INT, w->win));
  OK(MPI_Win_fence(0, w->win));
  EQUAL(*(int*)w->memory, rank);
}

SCENARIO(the_kernel_may_deny_one_rank_its_copies, .ranks = 3) {
  if (rank == 1) deny_cma();
  in_every_way(sizeof(int), put_to_the_next);
}

static int count_deletion(MPI_Win win, int key, void* value, void* state) {
  (void)win, (void)key, (void)state;
  ++*(int*)value;
  return MPI_SUCCESS;
}

SCENARIO(a_window_describes_itself, .ranks = 2) {
  int memory[5], key = 0, deletions = 0, length = 0;
  char name[MPI_MAX_OBJECT_NAME];
  MPI_Info info = hint("no_locks", "true");
  MPI_Win win = MPI_WIN_NULL;
  OK(MPI_Win_create(memory, sizeof memory, sizeof *memory, MPI_INFO_NULL, WORLD, &win));
  CHECK(attribute(win, MPI_WIN_BASE) == memory && MPI_Win_fromint(MPI_Win_toint(win)) == win);
  EQUAL(*(MPI_Aint*)attribute(win, MPI_WIN_SIZE), sizeof memory);
  EQUAL(*(int*)attribute(win, MPI_WIN_DISP_UNIT), sizeof *memory);
  EQUAL(*(int*)attribute(win, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_CREATE);
  EQUAL(*(int*)attribute(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);

  CHECK(has_hint(win, "no_locks", "false") && has_hint(win, "accumulate_ordering", "rar,raw,war,waw"));
  OK(MPI_Win_set_info(win, info));
  CHECK(has_hint(win, "no_locks", "true"));
  OK(MPI_Win_set_name(win, "bay"));
  OK(MPI_Win_get_name(win, name, &length));
  CHECK(length == 3 && strcmp(name, "bay") == 0);
  OK(MPI_Win_get_name(MPI_WIN_NULL, name, &length));
  CHECK(strcmp(name, "MPI_WIN_NULL") == 0);

  OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL));
  OK(MPI_Win_set_attr(win, key, &deletions));
  OK(MPI_Win_delete_attr(win, key));
  OK(MPI_Win_set_attr(win, key, &deletions));
  CHECK(attribute(win, key) == &deletions);
  OK(MPI_Win_free_keyval(&key));
  OK(MPI_Win_free(&win));
  EQUAL(deletions, 2);
  OK(MPI_Info_free(&info));
}

static MPI_Win handled_window;
static int handled_code;

static void note_error(MPI_Win* win, int* code, ...) {
  handled_window = *win;
  handled_code = *code;
}

SCENARIO(errors_go_to_the_handler_of_the_window, .ranks = 1) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Win win = MPI_WIN_NULL;
  OK(MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win));
  OK(MPI_Win_get_errhandler(win, &handler));
  CHECK(handler == MPI_ERRORS_ARE_FATAL);
  OK(MPI_Win_create_errhandler(note_error, &handler));
  OK(MPI_Win_set_errhandler(win, handler));
  EQUAL(MPI_Comm_set_errhandler(WORLD, handler), MPI_ERR_ERRHANDLER);
  OK(MPI_Errhandler_free(&handler));
  EQUAL(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC);
  CHECK(handled_window == win && handled_code == MPI_ERR_RMA_SYNC);
  OK(MPI_Win_call_errhandler(win, MPI_ERR_OTHER));
  EQUAL(handled_code, MPI_ERR_OTHER);
  const MPI_Win freed = win;
  OK(MPI_Win_free(&win));
  EQUAL(MPI_Win_fence(0, freed), MPI_ERR_WIN);
}

SCENARIO(bad_windows_are_refused, .ranks = 2, .networked = true) {
  MPI_Win win = MPI_WIN_NULL;
  void* base = NULL;
  EQUAL(MPI_Win_create(&base, -1, 1, MPI_INFO_NULL, WORLD, &win), MPI_ERR_SIZE);
  EQUAL(MPI_Win_create(&base, 1, 0, MPI_INFO_NULL, WORLD, &win), MPI_ERR_DISP);
  EQUAL(MPI_Win_create(NULL, 1, 1, MPI_INFO_NULL, WORLD, &win), MPI_ERR_BASE);
  EQUAL(MPI_Win_allocate(rank == 0 ? 1 : INTPTR_MAX, 1, MPI_INFO_NULL, WORLD, &base, &win), MPI_ERR_NO_MEM);
  CHECK(win == MPI_WIN_NULL);
  in_every_way(sizeof(int), put_to_the_next);
}

enum { room = 200000 };

static void check_untouched(const struct window* w) {
  OK(MPI_Barrier(WORLD));
  for (int i = 0; i < room; ++i) EQUAL(((char*)w->memory)[i], 0);
}

/* Only the target may know what it has attached, so the error may come from the closing call. */
static int put_under_lock(const struct window* w, MPI_Aint offset, int count, MPI_Datatype type) {
  static char ones[2 * room];
  int bytes = 0;
  memset(ones, 1, sizeof ones);
  OK(MPI_Type_size(type, &bytes));
  OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - rank, 0, w->win));
  const int early =
      MPI_Put(ones, count * bytes, MPI_BYTE, 1 - rank, w->at[1 - rank] + offset, count, type, w->win);
  const int late = MPI_Win_unlock(1 - rank, w->win);
  CHECK(late == MPI_SUCCESS || (early == MPI_SUCCESS && w->flavor == dynamic));
  return early + late;
}

static void reach_outside(const struct window* w) {
  MPI_Datatype spread = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(room / 100 + 1, 1, 100, MPI_BYTE, &spread));
  OK(MPI_Type_commit(&spread));
  EQUAL(put_under_lock(w, -1, 2, MPI_BYTE), MPI_ERR_RMA_RANGE);
  EQUAL(put_under_lock(w, room - 3, 1, MPI_INT), MPI_ERR_RMA_RANGE);
  EQUAL(put_under_lock(w, 0, room + 1, MPI_BYTE), MPI_ERR_RMA_RANGE);
  EQUAL(put_under_lock(w, 0, 1, spread), MPI_ERR_RMA_RANGE);
  EQUAL(put_under_lock(w, INTPTR_MAX - w->at[1 - rank], 1, MPI_INT), MPI_ERR_RMA_RANGE);
  OK(put_under_lock(w, 2 * room, 0, MPI_INT));
  check_untouched(w);
  OK(MPI_Type_free(&spread));
}

SCENARIO(an_access_outside_touches_nothing, .ranks = 2, .networked = true) {
  in_every_way(room, reach_outside);
}

static void break_the_rules_of_epochs(const struct window* w) {
  const int other = 1 - rank, one = 1;
  int flag = 0;
  MPI_Win win = w->win;
  MPI_Group partner = group_of_one(win, other);
  EQUAL(MPI_Put(&one, 1, MPI_INT, other, w->at[other], 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
  EQUAL(MPI_Win_flush(other, win), MPI_ERR_RMA_SYNC);
  EQUAL(MPI_Win_flush_all(win), MPI_ERR_RMA_SYNC);
  EQUAL(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
  EQUAL(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
  EQUAL(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
  EQUAL(MPI_Win_test(win, &flag), MPI_ERR_RMA_SYNC);

  OK(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win));
  EQUAL(MPI_Put(&one, 1, MPI_INT, other, w->at[other], 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
  EQUAL(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win), MPI_ERR_RMA_SYNC);
  EQUAL(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
  EQUAL(MPI_Win_start(partner, 0, win), MPI_ERR_RMA_SYNC);
  EQUAL(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
  EQUAL(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
  OK(MPI_Win_unlock(rank, win));

  OK(MPI_Win_post(partner, 0, win));
  EQUAL(MPI_Win_post(partner, 0, win), MPI_ERR_RMA_SYNC);
  OK(MPI_Win_start(partner, 0, win));
  EQUAL(MPI_Put(&one, 1, MPI_INT, rank, w->at[rank], 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
  OK(MPI_Win_complete(win));
  OK(MPI_Win_wait(win));

  OK(MPI_Win_fence(0, win));
  OK(MPI_Get(&flag, 1, MPI_INT, other, w->at[other], 1, MPI_INT, win));
  EQUAL(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win), MPI_ERR_RMA_SYNC);
  OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
  EQUAL(MPI_Put(&one, 1, MPI_INT, other, w->at[other], 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
  check_untouched(w);
  OK(MPI_Group_free(&partner));
}

SCENARIO(an_access_needs_an_epoch, .ranks = 2) { in_every_way(room, break_the_rules_of_epochs); }

SCENARIO(bad_arguments_are_refused, .ranks = 1) {
  struct window window = open_window(allocated, room, WORLD);
  MPI_Win win = window.win;
  double values[2] = {1, 1};
  EQUAL(MPI_Win_lock(0, 0, 0, win), MPI_ERR_LOCKTYPE);
  EQUAL(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win), MPI_ERR_RANK);
  EQUAL(MPI_Win_fence(1, win), MPI_ERR_ASSERT);
  EQUAL(MPI_Win_attach(win, values, sizeof values), MPI_ERR_RMA_FLAVOR);
  OK(MPI_Win_lock_all(0, win));
  EQUAL(MPI_Put(values, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, 1, MPI_DOUBLE, win), MPI_ERR_RANK);
  EQUAL(MPI_Put(values, 1, MPI_DOUBLE, 0, 0, -1, MPI_DOUBLE, win), MPI_ERR_COUNT);
  EQUAL(MPI_Put(values, 2, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, win), MPI_ERR_TRUNCATE);
  EQUAL(MPI_Get(values, 1, MPI_DOUBLE, 0, 0, 2, MPI_DOUBLE, win), MPI_ERR_TRUNCATE);
  EQUAL(MPI_Accumulate(values, 1, MPI_DOUBLE, 0, 0, 1, MPI_LONG, MPI_SUM, win), MPI_ERR_TYPE);
  OK(MPI_Accumulate(values, 0, MPI_DOUBLE, 0, 0, 0, MPI_LONG, MPI_SUM,
                    win)); /* no elements, so none differ */
  OK(MPI_Get_accumulate(values, 0, MPI_BYTE, values + 1, 0, MPI_BYTE, 0, 0, 0, MPI_BYTE, MPI_SUM, win));
  EQUAL(MPI_Accumulate(values, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_BOR, win), MPI_ERR_OP);
  EQUAL(MPI_Accumulate(values, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_NO_OP, win), MPI_ERR_OP);
  EQUAL(MPI_Fetch_and_op(values, NULL, MPI_DOUBLE, 0, 0, MPI_SUM, win), MPI_ERR_BUFFER);
  EQUAL(MPI_Compare_and_swap(values, values, values + 1, MPI_DOUBLE, 0, 0, win), MPI_ERR_TYPE);
  OK(MPI_Win_unlock_all(win));
  check_untouched(&window);
  OK(close_window(&window));
}

/* Enough changes for several generations of the log that local members read. */
static void attach_and_detach(const struct window* w) {
  enum { count = 150 };
  static char cells[count];
  MPI_Aint own = 0, all[2];
  if (w->flavor != dynamic) return;
  OK(MPI_Get_address(cells, &own));
  OK(MPI_Allgather(&own, 1, MPI_AINT, all, 1, MPI_AINT, WORLD));
  const MPI_Aint offset = all[1 - rank] - w->at[1 - rank];
  for (int i = 0; i < count; ++i) {
    OK(MPI_Win_attach(w->win, cells + i, 1));
    OK(MPI_Barrier(WORLD));
    OK(put_under_lock(w, offset, i + 1, MPI_BYTE));
  }
  EQUAL(MPI_Win_attach(w->win, cells + count - 1, 2), MPI_ERR_RMA_ATTACH);
  for (int i = 0; i < count; ++i) {
    OK(MPI_Barrier(WORLD));
    OK(MPI_Win_detach(w->win, cells + i));
    EQUAL(cells[i], 1);
    cells[i] = 0;
    OK(MPI_Barrier(WORLD));
    EQUAL(put_under_lock(w, offset + i, 1, MPI_BYTE), MPI_ERR_RMA_RANGE);
  }
  EQUAL(MPI_Win_detach(w->win, cells), MPI_ERR_BASE);
}

SCENARIO(only_attached_memory_is_reached, .ranks = 2, .networked = true) {
  in_every_way(1, attach_and_detach);
}
