/* Every collective against a plain reference, on teams of each size, with data on both sides of each
 * threshold between algorithms. */
#include "collective_forms.h"

int form;

/* One case of the sweep. `there` is the size of the group that data comes from and goes to. */
static MPI_Comm comm;
static int me, here, there, root_rank, root, count;
static bool is_inter, in_place, is_root, is_leaf;
/* Odd ranks may describe their ints with gaps between them. */
static MPI_Datatype type;
static int stride;

static int* make(int items) { return untouched_ints((size_t)items * stride); }

static void fill(int* data, int first, int items, int from, int to) {
  for (int i = 0; i < items; ++i) data[(first + i) * stride] = item(from, to, i);
}

static void expect(const int* data, int first, int items, int from, int to) {
  for (int i = 0; i < items; ++i) {
    const int* place = data + (first + i) * stride;
    if (*place != item(from, to, i)) EQUAL(*place, item(from, to, i));
    if (stride > 1 && place[1] != untouched) EQUAL(place[1], untouched);
  }
}

/* Blocks in a row, or for a v form some empty, some short, and in the reverse order. */
struct layout {
  int counts[most_ranks], places[most_ranks];
};

static int length(bool varies, int seed) { return varies ? count * (seed % 3) / 2 : count; }

static struct layout lay_out(bool varies, int seed) {
  struct layout result;
  for (int r = 0; r < there; ++r) {
    result.counts[r] = length(varies, r + seed);
    result.places[r] = (varies ? there - 1 - r : r) * count;
  }
  return result;
}

static void bcast(void) {
  int* data = make(count);
  if (is_root) fill(data, 0, count, root_rank, 0);
  CALL(Bcast, Ibcast, data, count, type, root, comm);
  if (is_root || is_leaf) expect(data, 0, count, root_rank, 0);
  free(data);
}

static void gather(bool varies) {
  const struct layout at = lay_out(varies, 0);
  int *own = make(count), *all = is_root ? make(count * there) : NULL;
  const int sent = length(varies, me);
  const bool stays = in_place && is_root;
  fill(stays ? all : own, stays ? at.places[me] : 0, sent, me, 0);
  const void* from = stays ? MPI_IN_PLACE : own;
  MPI_Datatype root_type = is_root ? type : MPI_DATATYPE_NULL;
  if (varies) {
    CALL(Gatherv, Igatherv, from, sent, type, all, is_root ? at.counts : NULL, at.places, root_type, root,
         comm);
  } else {
    CALL(Gather, Igather, from, sent, type, all, is_root ? count : -1, root_type, root, comm);
  }
  for (int r = 0; is_root && r < there; ++r) expect(all, at.places[r], at.counts[r], r, 0);
  free(own);
  free(all);
}

static void scatter(bool varies) {
  const struct layout at = lay_out(varies, 0);
  int *own = make(count), *all = is_root ? make(count * there) : NULL;
  for (int r = 0; is_root && r < there; ++r) fill(all, at.places[r], at.counts[r], 0, r);
  void* into = in_place && is_root ? MPI_IN_PLACE : own;
  MPI_Datatype root_type = is_root ? type : MPI_DATATYPE_NULL;
  if (varies) {
    CALL(Scatterv, Iscatterv, all, at.counts, at.places, root_type, into, length(true, me), type, root, comm);
  } else {
    CALL(Scatter, Iscatter, all, count, root_type, into, count, type, root, comm);
  }
  if (is_leaf && into == own) expect(own, 0, length(varies, me), 0, me);
  free(own);
  free(all);
}

static void allgather(bool varies) {
  const struct layout at = lay_out(varies, 0);
  int *own = make(count), *all = make(count * there);
  fill(in_place ? all : own, in_place ? at.places[me] : 0, length(varies, me), me, 0);
  const void* from = in_place ? MPI_IN_PLACE : own;
  if (varies) {
    CALL(Allgatherv, Iallgatherv, from, length(true, me), type, all, at.counts, at.places, type, comm);
  } else {
    CALL(Allgather, Iallgather, from, count, type, all, count, type, comm);
  }
  for (int r = 0; r < there; ++r) expect(all, at.places[r], at.counts[r], r, 0);
  free(own);
  free(all);
}

static void alltoall(char variant) {
  const struct layout at = lay_out(variant != ' ', me);
  int *out = make(count * there), *in = make(count * there), bytes[most_ranks];
  MPI_Datatype types[most_ranks];
  for (int r = 0; r < there; ++r) {
    fill(in_place ? in : out, at.places[r], at.counts[r], me, r);
    bytes[r] = at.places[r] * stride * (int)sizeof(int);
    types[r] = type;
  }
  const void* from = in_place ? MPI_IN_PLACE : out;
  if (variant == ' ') CALL(Alltoall, Ialltoall, from, count, type, in, count, type, comm);
  if (variant == 'v')
    CALL(Alltoallv, Ialltoallv, from, at.counts, at.places, type, in, at.counts, at.places, type, comm);
  if (variant == 'w')
    CALL(Alltoallw, Ialltoallw, from, at.counts, bytes, types, in, at.counts, bytes, types, comm);
  for (int r = 0; r < there; ++r) expect(in, at.places[r], at.counts[r], r, me);
  free(out);
  free(in);
}

/* Operands are affine maps x -> a x + b, with a and b the halves of a word. Composing them does not commute.
 */
static MPI_Op op, composition;

static unsigned combined(unsigned left, unsigned right) {
  if (op == MPI_SUM) return left + right;
  return ((left >> 16) * (right >> 16)) << 16 | (((left >> 16) * right + left) & 0xffff);
}

static void compose(void* left, void* right, int* items, MPI_Datatype* given) {
  (void)given;
  for (int i = 0; i < *items; ++i)
    ((unsigned*)right)[i] = combined(((unsigned*)left)[i], ((unsigned*)right)[i]);
}

static unsigned operand(int from, int index) {
  return (unsigned)(from + 1 + 97 * index) * 2654435761U | 1U << 16;
}

struct vectors {
  unsigned *own, *result;
  const void* from;
};

static struct vectors make_vectors(int items, bool stays) {
  struct vectors made = {(unsigned*)untouched_ints(items), (unsigned*)untouched_ints(items), MPI_IN_PLACE};
  for (int i = 0; i < items; ++i) (stays ? made.result : made.own)[i] = operand(me, i);
  if (!stays) made.from = made.own;
  return made;
}

/* The result holds the items from `first` on of the sum over the first `ranks`. */
static void expect_sum(struct vectors data, int ranks, int first, int items) {
  for (int i = 0; ranks > 0 && i < items; ++i) {
    unsigned sum = operand(0, first + i);
    for (int r = 1; r < ranks; ++r) sum = combined(sum, operand(r, first + i));
    if (data.result[i] != sum) EQUAL(data.result[i], sum);
  }
  free(data.own);
  free(data.result);
}

static void reductions(void) {
  struct vectors data = make_vectors(count, in_place && is_root);
  CALL(Reduce, Ireduce, data.from, is_root ? data.result : NULL, count, MPI_UNSIGNED, op, root, comm);
  expect_sum(data, is_root ? there : 0, 0, count);
  data = make_vectors(count, in_place);
  CALL(Allreduce, Iallreduce, data.from, data.result, count, MPI_UNSIGNED, op, comm);
  expect_sum(data, there, 0, count);
  if (is_inter) return;
  data = make_vectors(count, in_place);
  CALL(Scan, Iscan, data.from, data.result, count, MPI_UNSIGNED, op, comm);
  expect_sum(data, me + 1, 0, count);
  data = make_vectors(count, in_place);
  CALL(Exscan, Iexscan, data.from, data.result, count, MPI_UNSIGNED, op, comm);
  expect_sum(data, me, 0, count);
}

static void reduce_scatter(void) {
  const int share = count / here / there * there, total = share * here;
  struct vectors data = make_vectors(total, in_place);
  CALL(Reduce_scatter_block, Ireduce_scatter_block, data.from, data.result, share, MPI_UNSIGNED, op, comm);
  expect_sum(data, there, me * share, share);

  int counts[most_ranks], first = 0, left = count;
  for (int r = 0; r < here; left -= counts[r++]) {
    counts[r] = r == here - 1 ? left : left * (r % 3) / 4;
    if (r < me) first += counts[r];
  }
  data = make_vectors(count, in_place);
  CALL(Reduce_scatter, Ireduce_scatter, data.from, data.result, counts, MPI_UNSIGNED, op, comm);
  expect_sum(data, there, first, counts[me]);
}

static void choose_root(int turn, bool is_first_group) {
  const bool is_ours = !is_inter || is_first_group == (turn % 2 == 0);
  root = root_rank = turn % (is_ours ? here : there);
  is_root = is_ours && me == root_rank;
  is_leaf = !is_inter || !is_ours;
  if (is_inter && is_ours) root = is_root ? MPI_ROOT : MPI_PROC_NULL;
}

static void run_case(void) {
  CALL(Barrier, Ibarrier, comm);
  bcast();
  op = MPI_SUM;
  reductions();
  reduce_scatter();
  op = composition;
  reductions();
  reduce_scatter();
  if (count > 10000) count /= 16;
  for (int varies = 0; varies < 2; ++varies) {
    gather(varies);
    scatter(varies);
    allgather(varies);
  }
  for (const char* variant = " vw"; *variant; ++variant) alltoall(*variant);
}

/* Takes the communicator, and frees it. */
static void sweep(MPI_Comm team, bool is_first_group, int largest_count) {
  static const int counts[] = {0, 1, 31, 300, 1300, 9001, 80021};
  int flag = 0;
  MPI_Datatype gapped = MPI_DATATYPE_NULL;
  comm = team;
  me = rank_in(comm);
  here = there = size_of(comm);
  OK(MPI_Comm_test_inter(comm, &flag));
  is_inter = flag;
  if (is_inter) OK(MPI_Comm_remote_size(comm, &there));
  OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &gapped));
  OK(MPI_Type_commit(&gapped));
  OK(MPI_Op_create(compose, 0, &composition));
  for (int turn = 0; turn < 14 && counts[turn / 2] <= largest_count; ++turn) {
    const int shuffle = turn + here + there / 2 * !is_inter + there * is_inter;
    count = counts[turn / 2];
    in_place = turn % 2 == 1 && !is_inter;
    form = shuffle % form_count;
    stride = shuffle / 2 % 2 == 1 && me % 2 == 1 ? 2 : 1;
    type = stride == 2 ? gapped : MPI_INT;
    choose_root(shuffle, is_first_group);
    run_case();
  }
  OK(MPI_Op_free(&composition));
  OK(MPI_Type_free(&gapped));
  OK(MPI_Comm_free(&comm));
}

static MPI_Comm part_of_world(int colour, int key) {
  MPI_Comm part = MPI_COMM_NULL;
  OK(MPI_Comm_split(WORLD, colour, key, &part));
  return part;
}

SCENARIO(two_ranks_match_the_reference, .ranks = 2, .networked = true) {
  sweep(part_of_world(0, 0), true, 100000);
}

/* Two ranks of a host try each way of copying within their first few swaps of a size. */
SCENARIO(repeated_long_swaps_give_fresh_data, .ranks = 2) {
  for (int items = 5001; items < 1 << 20; items *= 5) {
    int *own = untouched_ints(2 * (size_t)items), *all = untouched_ints(2 * (size_t)items);
    for (int round = 0; round < 8; ++round) {
      for (int i = 0; i < 2 * items; ++i) own[i] = round + 2 * i + rank;
      OK(MPI_Allreduce(own, all, 2 * items, MPI_INT, MPI_SUM, WORLD));
      for (int i = 0; i < 2 * items; ++i) EQUAL(all[i], 2 * round + 4 * i + 1);
      OK(MPI_Allgather(own, items, MPI_INT, all, items, MPI_INT, WORLD));
      for (int i = 0; i < 2 * items; ++i) EQUAL(all[i], round + 2 * (i % items) + i / items);
      OK(MPI_Alltoall(own, items, MPI_INT, all, items, MPI_INT, WORLD));
      for (int i = 0; i < 2 * items; ++i) EQUAL(all[i], round + 2 * (rank * items + i % items) + i / items);
    }
    free(own);
    free(all);
  }
}

SCENARIO(repeated_long_collectives_with_a_root_give_fresh_data, .ranks = 2) {
  enum { items = 30001 };
  int *own = untouched_ints(items), *all = untouched_ints(2 * (size_t)items);
  for (int round = 0; round < 20; ++round) {
    const int root = round % 2;
    for (int i = 0; i < items; ++i) own[i] = round + 2 * i + rank;
    OK(MPI_Reduce(own, all, items, MPI_INT, MPI_SUM, root, WORLD));
    OK(MPI_Bcast(all, items, MPI_INT, root, WORLD));
    for (int i = 0; i < items; ++i) EQUAL(all[i], 2 * round + 4 * i + 1);
    OK(MPI_Gather(own, items, MPI_INT, all, items, MPI_INT, root, WORLD));
    memset(own, 0, items * sizeof *own);
    OK(MPI_Scatter(all, items, MPI_INT, own, items, MPI_INT, root, WORLD));
    for (int i = 0; i < items; ++i) EQUAL(own[i], round + 2 * i + rank);
  }
  free(own);
  free(all);
}

SCENARIO(teams_of_every_size_match_the_reference, .ranks = 9, .networked = true) {
  for (int cut = 0; cut <= size / 2; ++cut)
    sweep(part_of_world(rank < cut, cut % 2 ? rank * 4 % size : rank), true, 100000);
}

SCENARIO(short_collectives_match_the_reference, .by_hand = true) { sweep(part_of_world(0, 0), true, 300); }
SCENARIO(all_collectives_match_the_reference, .by_hand = true) { sweep(part_of_world(0, 0), true, 100000); }

SCENARIO(a_team_larger_than_the_window_matches_the_reference, .ranks = 70) {
  sweep(part_of_world(0, 0), true, 1);
}

SCENARIO(two_groups_match_the_reference, .ranks = 5, .networked = true) {
  for (int cut = 1; cut <= 2; ++cut) {
    MPI_Comm side = part_of_world(rank < cut, 0), both = MPI_COMM_NULL;
    OK(MPI_Intercomm_create(side, 0, WORLD, rank < cut ? cut : 0, 7, &both));
    OK(MPI_Comm_free(&side));
    sweep(both, rank < cut, 100000);
  }
}
