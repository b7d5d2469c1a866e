/* What accesses and epochs do to a window's data. */
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

#include "window_ways.h"

/* Of ints: more than an origin may have unanswered. */
enum { long_count = 400003 };

static int next(void) { return (rank + 1) % size; }
static int previous(void) { return (rank + size - 1) % size; }
static int pattern(int owner, int index) { return owner * 1000003 + index + 1; }

static int* patterned(int count) {
  int* values = malloc(count * sizeof *values);
  for (int i = 0; i < count; ++i) values[i] = pattern(rank, i);
  return values;
}

static MPI_Datatype every_nth(int stride, MPI_Datatype element) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Aint lower = 0, extent = 0;
  OK(MPI_Type_get_extent(element, &lower, &extent));
  OK(MPI_Type_create_resized(element, 0, stride * extent, &type));
  OK(MPI_Type_commit(&type));
  return type;
}

static void put_and_get(const struct window* w) {
  const int* own = w->memory;
  int *out = patterned(long_count), *in = calloc(long_count, sizeof *in);
  OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, w->win));
  const int counts[] = {0, 1, 2, 3, 100, 5000, 20000, long_count - 1};
  for (size_t turn = 0; turn < sizeof counts / sizeof *counts; ++turn) {
    const int count = counts[turn];
    OK(MPI_Put(out, count, MPI_INT, next(), w->at[next()], count, MPI_INT, w->win));
    OK(MPI_Win_fence(0, w->win));
    OK(MPI_Get_c(in, count, MPI_INT, next(), w->at[next()], count, MPI_INT, w->win));
    for (int i = 0; i < count; ++i) EQUAL(own[i], pattern(previous(), i));
    EQUAL(own[count], 0);
    OK(MPI_Win_fence(0, w->win));
    CHECK(memcmp(in, out, count * sizeof *in) == 0 && in[count] == 0);
  }
  free(out);
  free(in);
}

SCENARIO(puts_and_gets_of_any_length, .ranks = 3, .networked = true) {
  in_every_way(long_count * sizeof(int), put_and_get);
}

static void fetch_and_add_vectors(const struct window* w) {
  const int* own = w->memory;
  const int counts[] = {3, 5000, long_count - 1};
  int *out = patterned(long_count), *in = calloc(long_count, sizeof *in);
  OK(MPI_Win_fence(0, w->win));
  for (size_t turn = 0; turn < sizeof counts / sizeof *counts; ++turn) {
    const int count = counts[turn];
    OK(MPI_Put(out, count, MPI_INT, next(), w->at[next()], count, MPI_INT, w->win));
    OK(MPI_Win_fence(0, w->win));
    OK(MPI_Get_accumulate(out, count, MPI_INT, in, count, MPI_INT, next(), w->at[next()], count, MPI_INT,
                          MPI_SUM, w->win));
    OK(MPI_Win_fence(0, w->win));
    CHECK(memcmp(in, out, count * sizeof *in) == 0 && in[count] == 0);
    /* The operand is also the result. */
    OK(MPI_Get_accumulate(in, count, MPI_INT, in, count, MPI_INT, next(), w->at[next()], count, MPI_INT,
                          MPI_SUM, w->win));
    OK(MPI_Win_fence(0, w->win));
    for (int i = 0; i < count; ++i) CHECK(in[i] == 2 * out[i] && own[i] == 3 * pattern(previous(), i));
    OK(MPI_Win_fence(0, w->win));
  }
  free(out);
  free(in);
}

SCENARIO(get_accumulate_gives_the_old_values, .ranks = 3, .networked = true) {
  in_every_way(long_count * sizeof(int), fetch_and_add_vectors);
}

enum { sparse_count = 20001 };

static void move_sparse_data(const struct window* w) {
  const int* own = w->memory;
  int *out = patterned(2 * sparse_count), *in = calloc(2 * sparse_count, sizeof *in);
  MPI_Datatype second = every_nth(2, MPI_INT), third = every_nth(3, MPI_INT),
               backwards = every_nth(-3, MPI_INT);
  const MPI_Aint first = w->at[next()], last = first + (sparse_count - 1) * 3 * (MPI_Aint)sizeof(int);
  OK(MPI_Win_fence(0, w->win));
  OK(MPI_Put(out, sparse_count, second, next(), first, sparse_count, third, w->win));
  OK(MPI_Win_fence(0, w->win));
  OK(MPI_Get_accumulate(out, sparse_count, second, in, sparse_count, second, next(), first, sparse_count,
                        third, MPI_SUM, w->win));
  OK(MPI_Win_fence(0, w->win));
  for (int i = 0; i < 3 * sparse_count; ++i) EQUAL(own[i], i % 3 ? 0 : 2 * pattern(previous(), i / 3 * 2));
  for (int i = 0; i < 2 * sparse_count; ++i) EQUAL(in[i], i % 2 ? 0 : out[i]);
  OK(MPI_Get(in, sparse_count, second, next(), last, sparse_count, backwards, w->win));
  OK(MPI_Type_free(&second));
  OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, w->win));
  for (int i = 0; i < sparse_count; ++i) EQUAL(in[2 * i], 2 * out[2 * (sparse_count - 1 - i)]);
  OK(MPI_Type_free(&third));
  OK(MPI_Type_free(&backwards));
  free(out);
  free(in);
}

SCENARIO(datatypes_on_both_sides, .ranks = 2, .networked = true) {
  in_every_way(3 * sparse_count * sizeof(int), move_sparse_data);
}

/* Rank 1 waits inside MPI, where it takes over scattered copies, and then outside, where it cannot. */
SCENARIO(scattered_accesses_use_a_target_but_do_not_need_it, .ranks = 2) {
  struct window w = open_window(created, (2 * sparse_count + 1) * sizeof(int), WORLD);
  const volatile int* own = w.memory;
  int *out = patterned(sparse_count), *in = malloc(sparse_count * sizeof *in);
  MPI_Datatype second = every_nth(2, MPI_INT);
  OK(MPI_Win_lock_all(0, w.win));
  for (int round = 1; round <= 2; ++round) {
    if (rank == 0) {
      OK(MPI_Accumulate(out, sparse_count, MPI_INT, 1, sizeof(int), sparse_count, second, MPI_SUM, w.win));
      OK(MPI_Win_flush(1, w.win));
      OK(MPI_Get(in, sparse_count, MPI_INT, 1, sizeof(int), sparse_count, second, w.win));
      OK(MPI_Put(&round, 1, MPI_INT, 1, 0, 1, MPI_INT, w.win));
      OK(MPI_Win_flush(1, w.win));
      for (int i = 0; i < sparse_count; ++i) EQUAL(in[i], round * out[i]);
    }
    while (rank == 1 && round == 2 && own[0] != round) usleep(100);
    OK(MPI_Barrier(WORLD));
  }
  for (int i = 1; i <= 2 * sparse_count && rank == 1; ++i) EQUAL(own[i], i % 2 ? 2 * pattern(0, i / 2) : 0);
  OK(MPI_Win_unlock_all(w.win));
  OK(MPI_Type_free(&second));
  OK(close_window(&w));
  free(out);
  free(in);
}

struct short_int {
  short value;
  int index;
};
enum { pair_count = 15000 };

static void locate_maxima(const struct window* w) {
  static struct short_int values[pair_count];
  const struct short_int* own = w->memory;
  for (int i = 0; i < pair_count; ++i)
    values[i] = (struct short_int){(short)(i % size == rank ? i + 1 : 1), rank};
  OK(MPI_Win_fence(0, w->win));
  OK(MPI_Accumulate(values, pair_count, MPI_SHORT_INT, 0, w->at[0], pair_count, MPI_SHORT_INT, MPI_MAXLOC,
                    w->win));
  OK(MPI_Win_fence(0, w->win));
  for (int i = 0; i < pair_count && rank == 0; ++i) CHECK(own[i].value == i + 1 && own[i].index == i % size);
}

SCENARIO(pairs_with_gaps_stay_whole, .ranks = 3, .networked = true) {
  in_every_way(pair_count * sizeof(struct short_int), locate_maxima);
}

enum { counters = 300, rounds = 100 };

static void add_by_swapping(const struct window* w) {
  for (long expected = -1, seen = 0; seen != expected;) {
    expected = seen;
    const long raised = expected + 1;
    OK(MPI_Compare_and_swap(&raised, &expected, &seen, MPI_LONG, 0, w->at[0], w->win));
    OK(MPI_Win_flush_local(0, w->win));
  }
}

static void count_together(const struct window* w) {
  long ones[counters], totals[counters], latest = -1;
  for (int i = 0; i < counters; ++i) ones[i] = 1;
  OK(MPI_Win_lock_all(0, w->win));
  for (int round = 0; round < rounds; ++round) {
    long fetched = 1; /* both the operand and the result */
    OK(MPI_Accumulate(ones, counters, MPI_LONG, 0, w->at[0], counters, MPI_LONG, MPI_SUM, w->win));
    OK(MPI_Fetch_and_op(&fetched, &fetched, MPI_LONG, 0, w->at[0], MPI_SUM, w->win));
    OK(MPI_Win_flush(0, w->win));
    CHECK(fetched > latest + 1);
    latest = fetched;
    add_by_swapping(w);
  }
  OK(MPI_Win_flush_all(w->win));
  OK(MPI_Barrier(WORLD));
  OK(MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, totals, counters, MPI_LONG, 0, w->at[0], counters,
                        MPI_LONG, MPI_NO_OP, w->win));
  OK(MPI_Win_unlock_all(w->win));
  for (int i = 0; i < counters; ++i) EQUAL(totals[i], (i == 0 ? 3 : 1) * rounds * size);
}

SCENARIO(updates_of_all_sizes_are_atomic, .ranks = 4, .networked = true) {
  in_every_way(counters * sizeof(long), count_together);
}

/* Single values are changed by the processor's atomics, unless they are misaligned or of an odd size. */
static void change_single_values(const struct window* w) {
  const MPI_Aint at = w->at[0];
  const double half = 0.5;
  const float level = (float)rank;
  const short one = 1;
  const int bit = 1 << rank;
  OK(MPI_Win_fence(0, w->win));
  for (int round = 0; round < rounds; ++round) {
    OK(MPI_Accumulate(&half, 1, MPI_DOUBLE, 0, at, 1, MPI_DOUBLE, MPI_SUM, w->win));
    OK(MPI_Accumulate(&level, 1, MPI_FLOAT, 0, at + 8, 1, MPI_FLOAT, MPI_MAX, w->win));
    OK(MPI_Accumulate(&one, 1, MPI_SHORT, 0, at + 12, 1, MPI_SHORT, MPI_SUM, w->win));
    OK(MPI_Accumulate(&bit, 1, MPI_INT, 0, at + 14, 1, MPI_INT, MPI_BOR, w->win));
  }
  OK(MPI_Win_fence(0, w->win));
  const struct __attribute__((packed)) {
    double sum;
    float highest;
    short count;
    int bits;
  } expected = {half * rounds * size, (float)size - 1, (short)(rounds * size), (1 << size) - 1};
  if (rank == 0) CHECK(memcmp(w->memory, (const char*)&expected, sizeof expected) == 0);
}

SCENARIO(single_values_of_any_kind, .ranks = 3, .networked = true) { in_every_way(18, change_single_values); }

static void keep_order(const struct window* w) {
  int *out = patterned(long_count), last = 0;
  const int seven = 7;
  const MPI_Aint end = w->at[next()] + (long_count - 1) * (MPI_Aint)sizeof(int);
  OK(MPI_Win_lock(MPI_LOCK_SHARED, next(), MPI_MODE_NOCHECK, w->win));
  OK(MPI_Accumulate_c(out, long_count, MPI_INT, next(), w->at[next()], long_count, MPI_INT, MPI_REPLACE,
                      w->win));
  OK(MPI_Accumulate(&seven, 1, MPI_INT, next(), end, 1, MPI_INT, MPI_PROD, w->win));
  OK(MPI_Fetch_and_op(NULL, &last, MPI_INT, next(), end, MPI_NO_OP, w->win));
  OK(MPI_Win_unlock(next(), w->win));
  EQUAL(last, 7 * out[long_count - 1]);
  free(out);
}

SCENARIO(accumulates_keep_their_order, .ranks = 2, .networked = true) {
  in_every_way(long_count * sizeof(int), keep_order);
}

/* A writer makes the two values differ for a while, which no reader may see. */
static void take_turns(const struct window* w) {
  int values[2];
  for (int round = 0; round < rounds; ++round) {
    const bool writes = (round + rank) % 2;
    OK(MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, w->win));
    OK(MPI_Get(values, 2, MPI_INT, 0, w->at[0], 2, MPI_INT, w->win));
    OK(MPI_Win_flush_local_all(w->win));
    EQUAL(values[0], values[1]);
    for (int i = 0; i < 2 && writes; ++i) {
      ++values[i];
      OK(MPI_Put(&values[i], 1, MPI_INT, 0, w->at[0] + i * (MPI_Aint)sizeof(int), 1, MPI_INT, w->win));
      OK(MPI_Win_flush(0, w->win));
    }
    OK(MPI_Win_unlock(0, w->win));
  }
  OK(MPI_Win_fence(0, w->win));
  if (rank == 0) EQUAL(*(int*)w->memory, size * rounds / 2);
}

SCENARIO(locks_exclude, .ranks = 5, .networked = true) { in_every_way(2 * sizeof(int), take_turns); }

/* The readers never all rest at once, and stop only when the writer has had its turn. */
static void read_until_written(const struct window* w) {
  int flag = rank == 1;
  if (rank == 1) {
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w->win));
    OK(MPI_Put(&flag, 1, MPI_INT, 0, w->at[0], 1, MPI_INT, w->win));
    OK(MPI_Win_unlock(0, w->win));
  }
  while (!flag) {
    OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w->win));
    OK(MPI_Get(&flag, 1, MPI_INT, 0, w->at[0], 1, MPI_INT, w->win));
    OK(MPI_Win_flush(0, w->win));
    usleep(1000);
    OK(MPI_Win_unlock(0, w->win));
  }
}

SCENARIO(a_writer_does_not_starve, .ranks = 6) { in_every_way(sizeof(int), read_until_written); }

static void pass_along(const struct window* w) {
  MPI_Group origin = group_of_one(w->win, previous()), target = group_of_one(w->win, next());
  for (int round = 1; round <= rounds; ++round) {
    const int value = pattern(rank, round);
    int is_over = 0;
    OK(MPI_Win_post(origin, 0, w->win));
    OK(MPI_Win_start(target, 0, w->win));
    OK(MPI_Put(&value, 1, MPI_INT, next(), w->at[next()], 1, MPI_INT, w->win));
    OK(MPI_Win_complete(w->win));
    while (round % 2 && !is_over) OK(MPI_Win_test(w->win, &is_over));
    if (!is_over) OK(MPI_Win_wait(w->win));
    EQUAL(*(int*)w->memory, pattern(previous(), round));
  }
  OK(MPI_Group_free(&origin));
  OK(MPI_Group_free(&target));
}

SCENARIO(post_start_complete_wait, .ranks = 3, .networked = true) { in_every_way(sizeof(int), pass_along); }
SCENARIO(a_rank_is_its_own_target, .ranks = 1) { in_every_way(sizeof(int), pass_along); }

static void use_requests(const struct window* w) {
  const int five = 5, to = next();
  int before = 0, after = 0, untouched = 9;
  MPI_Request requests[3];
  OK(MPI_Win_lock_all(0, w->win));
  OK(MPI_Rput(&five, 1, MPI_INT, to, w->at[to], 1, MPI_INT, w->win, requests));
  OK(MPI_Wait(requests, MPI_STATUS_IGNORE));
  OK(MPI_Win_flush(to, w->win));
  OK(MPI_Raccumulate(&five, 1, MPI_INT, to, w->at[to], 1, MPI_INT, MPI_SUM, w->win, requests));
  OK(MPI_Rget_accumulate(&five, 1, MPI_INT, &before, 1, MPI_INT, to, w->at[to], 1, MPI_INT, MPI_PROD, w->win,
                         requests + 1));
  OK(MPI_Rget(&untouched, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, w->win, requests + 2));
  OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
  OK(MPI_Rget(&after, 1, MPI_INT, to, w->at[to], 1, MPI_INT, w->win, requests));
  for (int is_done = 0; !is_done;) OK(MPI_Test(requests, &is_done, MPI_STATUS_IGNORE));
  CHECK(before == 10 && after == 50 && untouched == 9);
  OK(MPI_Win_unlock_all(w->win));
}

SCENARIO(requests_complete_accesses, .ranks = 2, .networked = true) {
  in_every_way(sizeof(int), use_requests);
}

static void raise_flag(const struct window* w) {
  const int one = 1;
  OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w->win));
  OK(MPI_Accumulate(&one, 1, MPI_INT, 0, w->at[0], 1, MPI_INT, MPI_REPLACE, w->win));
  OK(MPI_Win_unlock(0, w->win));
}

static void compute_until_flagged(const struct window* w) {
  if (rank == 1) raise_flag(w);
  while (rank == 0 && !atomic_load((atomic_int*)w->memory)) usleep(100);
}

SCENARIO(a_local_target_need_not_call_mpi, .ranks = 2) {
  for (int way = 0; way < flavor_count; ++way) {
    struct window window = open_window(way, sizeof(int), WORLD);
    compute_until_flagged(&window);
    OK(close_window(&window));
  }
}

SCENARIO(a_progress_thread_answers, .ranks = 2, .networked = true, .flags = "--async-progress") {
  in_every_way(sizeof(int), compute_until_flagged);
  in_every_way(counters * sizeof(long), count_together);
}

SCENARIO(a_finalizing_target_answers, .ranks = 2, .networked = true) {
  static struct window window;
  int flag = 0;
  window = open_window(flavor_count + allocated, sizeof flag, WORLD);
  if (rank == 0) return;
  raise_flag(&window);
  OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win));
  OK(MPI_Get(&flag, 1, MPI_INT, 0, 0, 1, MPI_INT, window.win));
  OK(MPI_Win_unlock(0, window.win));
  EQUAL(flag, 1);
}

static void* count_on_a_thread(void* window) {
  const struct window* w = window;
  const long one = 1;
  for (long round = 0, latest = -1, fetched = 0; round < rounds; ++round, latest = fetched) {
    OK(MPI_Fetch_and_op(&one, &fetched, MPI_LONG, 0, w->at[0], MPI_SUM, w->win));
    OK(round % 2 ? MPI_Win_flush(0, w->win) : MPI_Win_flush_all(w->win));
    CHECK(fetched > latest);
  }
  return NULL;
}

static void count_on_threads(const struct window* w) {
  enum { thread_count = 3 };
  pthread_t threads[thread_count];
  OK(MPI_Win_lock_all(0, w->win));
  for (int i = 0; i < thread_count; ++i) OK(pthread_create(&threads[i], NULL, count_on_a_thread, (void*)w));
  for (int i = 0; i < thread_count; ++i) OK(pthread_join(threads[i], NULL));
  OK(MPI_Win_unlock_all(w->win));
  OK(MPI_Win_fence(0, w->win));
  if (rank == 0) EQUAL(*(long*)w->memory, size * thread_count * rounds);
}

SCENARIO(threads_share_an_epoch, .ranks = 3, .threads = true, .networked = true) {
  in_every_way(sizeof(long), count_on_threads);
}
