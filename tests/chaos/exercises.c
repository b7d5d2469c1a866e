#include "exercises.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void require(bool holds, const char* claim, const char* function) {
  if (holds) return;
  printf("wrong in %s: %s\n", function, claim);
  abort();
}

bool succeeds(int code, const char* call) {
  if (code == MPI_SUCCESS) return true;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
  require(code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_PROC_FAILED_PENDING || code == MPIX_ERR_REVOKED,
          text, call);
  return false;
}

bool agree(MPI_Comm comm, bool is_well) {
  int flag = is_well;
  if (!is_well) MPIX_Comm_revoke(comm);
  return SUCCEEDS(MPIX_Comm_agree(comm, &flag)) && flag;
}

uint64_t mix(uint64_t state, uint64_t news) {
  state = (state ^ news) * 0x9e3779b97f4a7c15 + 1;
  return state ^ (state >> 29);
}

int spawn(char* role, int count, MPI_Comm parents, MPI_Comm* children) {
  char program[PATH_MAX] = "";
  REQUIRE(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
  char* arguments[] = {role, NULL};
  return MPI_Comm_spawn(program, arguments, count, MPI_INFO_NULL, 0, parents, children, MPI_ERRCODES_IGNORE);
}

/* One rank's part in a round. */
struct part {
  MPI_Comm comm;
  uint64_t seed;
  bool heals;
  int rank, size;
  int to, from; /* its neighbours in a ring */
  int tag, count;
  int *out, *in;
};

static int draw(struct part* own, int bound) {
  own->seed = mix(own->seed, 0);
  return (int)((own->seed >> 32) % (uint64_t)bound);
}

static int value(const struct part* own, int rank, int index) {
  return (own->tag % 65521 + rank * 7919 + index * 31) & 0xfffff;
}

static struct part part_in(struct round round) {
  struct part own = {round.comm, round.seed, round.heals, .out = round.memory->out, .in = round.memory->in};
  MPI_Comm_rank(own.comm, &own.rank);
  MPI_Comm_size(own.comm, &own.size);
  const int distance = own.size == 1 ? 0 : 1 + draw(&own, own.size - 1);
  own.to = (own.rank + distance) % own.size;
  own.from = (own.rank + own.size - distance) % own.size;
  own.tag = draw(&own, INT_MAX);
  own.count = 1 + draw(&own, buffer_length >> draw(&own, 14));
  for (int index = 0; index < own.count; ++index) own.out[index] = value(&own, own.rank, index);
  return own;
}

/* Whether `data` is the sum of what the ranks from `first` to `last` have, from `offset` on. */
static bool is_sum(const struct part* own, const int* data, int count, int first, int last, int offset) {
  for (int index = 0; index < count; ++index) {
    int sum = 0;
    for (int rank = first; rank <= last; ++rank) sum += value(own, rank, offset + index);
    if (data[index] != sum) return false;
  }
  return true;
}

static bool came_from(const struct part* own, int rank) {
  return is_sum(own, own->in, own->count, rank, rank, 0);
}

/* A collective may succeed at some ranks only. Those must not go on alone to one that no revocation ends,
 * such as an agreement or a call on a new communicator. */
static bool all_have(const struct part* own, bool is_made) { return own->heals || agree(own->comm, is_made); }

/* Completes the request, even a wildcard receive that a failure would leave pending. */
static bool wait_for(const struct part* own, MPI_Request* request) {
  if (SUCCEEDS(MPI_Wait(request, MPI_STATUS_IGNORE))) return true;
  MPIX_Comm_revoke(own->comm);
  SUCCEEDS(MPI_Wait(request, MPI_STATUS_IGNORE));
  return false;
}

static bool complete(const struct part* own, int count, MPI_Request* requests) {
  bool is_well = true;
  for (int index = 0; index < count; ++index) is_well &= wait_for(own, &requests[index]);
  return is_well;
}

/* -- Messages and collectives --------------------------------------------------------------------------- */

static bool messages(struct part* own) {
  const int source = draw(own, 2) ? own->from : MPI_ANY_SOURCE;
  const int pieces = 1 + draw(own, 8), length = own->count / pieces;
  const bool is_synchronous = draw(own, 4) == 0, probes = draw(own, 4) == 0;
  own->count = pieces * length;
  MPI_Request requests[16], *next = requests;
  for (int piece = 0; piece < pieces; ++piece) {
    (is_synchronous ? MPI_Issend : MPI_Isend)(own->out + piece * length, length, MPI_INT, own->to, own->tag,
                                              own->comm, next++);
  }
  const bool is_well = !probes || SUCCEEDS(MPI_Probe(source, own->tag, own->comm, MPI_STATUS_IGNORE));
  if (!is_well) MPIX_Comm_revoke(own->comm);
  for (int piece = 0; piece < pieces; ++piece)
    MPI_Irecv(own->in + piece * length, length, MPI_INT, source, own->tag, own->comm, next++);
  if (!complete(own, 2 * pieces, requests) || !is_well) return false;
  REQUIRE(came_from(own, own->from));
  return true;
}

static bool scattered_message(struct part* own) {
  MPI_Datatype every_other = MPI_DATATYPE_NULL;
  const int count = own->count / 2;
  MPI_Type_vector(count, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  const bool is_well = SUCCEEDS(MPI_Sendrecv(own->out, 1, every_other, own->to, own->tag, own->in, count,
                                             MPI_INT, own->from, own->tag, own->comm, MPI_STATUS_IGNORE));
  MPI_Type_free(&every_other);
  for (int index = 0; is_well && index < count; ++index)
    REQUIRE(own->in[index] == value(own, own->from, 2 * index));
  return is_well;
}

static bool reductions(struct part* own) {
  const int last = own->size - 1, share = own->count / own->size;
  if (!SUCCEEDS(MPI_Allreduce(own->out, own->in, own->count, MPI_INT, MPI_SUM, own->comm))) return false;
  REQUIRE(is_sum(own, own->in, own->count, 0, last, 0));
  if (!SUCCEEDS(MPI_Scan(own->out, own->in, share, MPI_INT, MPI_SUM, own->comm))) return false;
  REQUIRE(is_sum(own, own->in, share, 0, own->rank, 0));
  if (!SUCCEEDS(MPI_Reduce_scatter_block(own->out, own->in, share, MPI_INT, MPI_SUM, own->comm)))
    return false;
  REQUIRE(is_sum(own, own->in, share, 0, last, own->rank * share));
  return true;
}

static bool exchanges(struct part* own) {
  const int share = own->count / own->size;
  if (!SUCCEEDS(MPI_Alltoall(own->out, share, MPI_INT, own->in, share, MPI_INT, own->comm))) return false;
  for (int rank = 0; rank < own->size; ++rank)
    REQUIRE(is_sum(own, own->in + rank * share, share, rank, rank, own->rank * share));
  if (!SUCCEEDS(MPI_Allgather(own->out, share, MPI_INT, own->in, share, MPI_INT, own->comm))) return false;
  for (int rank = 0; rank < own->size; ++rank)
    REQUIRE(is_sum(own, own->in + rank * share, share, rank, rank, 0));
  return true;
}

static bool overlapping_collectives(struct part* own) {
  const int root = draw(own, own->size), half = own->count / 2;
  int* const news = own->rank == root ? own->out : own->in;
  MPI_Request requests[3];
  MPI_Ibcast(news, half, MPI_INT, root, own->comm, &requests[0]);
  MPI_Ireduce(own->out + half, own->in + half, half, MPI_INT, MPI_SUM, root, own->comm, &requests[1]);
  MPI_Ibarrier(own->comm, &requests[2]);
  if (!complete(own, 3, requests)) return false;
  REQUIRE(is_sum(own, news, half, root, root, 0));
  REQUIRE(own->rank != root || is_sum(own, own->in + half, half, 0, own->size - 1, half));
  return true;
}

static bool persistent_requests(struct part* own) {
  const int share = own->count / 4;
  MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Psend_init(own->out, 2, share, MPI_INT, own->to, own->tag, own->comm, MPI_INFO_NULL, &requests[0]);
  MPI_Precv_init(own->in, 2, share, MPI_INT, own->from, own->tag, own->comm, MPI_INFO_NULL, &requests[1]);
  MPI_Allreduce_init(own->out, own->in + 2 * share, share, MPI_INT, MPI_SUM, own->comm, MPI_INFO_NULL,
                     &requests[2]);
  bool is_well = true;
  for (int turn = 0; turn < 2 && is_well; ++turn) {
    MPI_Startall(3, requests);
    MPI_Pready_range(0, 1, requests[0]);
    for (int index = 0; index < 3; ++index) is_well &= wait_for(own, &requests[index]);
    REQUIRE(!is_well || is_sum(own, own->in, 2 * share, own->from, own->from, 0));
    REQUIRE(!is_well || is_sum(own, own->in + 2 * share, share, 0, own->size - 1, 0));
  }
  for (int index = 0; index < 3; ++index) MPI_Request_free(&requests[index]);
  return is_well;
}

/* -- Parts of the communicator. Nobody revokes them, so their calls must end by fault rule 9 alone. ------ */

static bool is_upper(const struct part* own) { return own->rank >= own->size / 2; }

static bool adds_up(struct part* own, MPI_Comm comm, bool upper_half) {
  const int border = own->size / 2;
  if (!SUCCEEDS(MPI_Allreduce(own->out, own->in, own->count, MPI_INT, MPI_SUM, comm))) return false;
  REQUIRE(
      is_sum(own, own->in, own->count, upper_half ? border : 0, (upper_half ? own->size : border) - 1, 0));
  return true;
}

static bool bridge(struct part* own, MPI_Comm half) {
  MPI_Comm both = MPI_COMM_NULL;
  const int other_leader = is_upper(own) ? 0 : own->size / 2;
  const bool is_well =
      all_have(own, SUCCEEDS(MPI_Intercomm_create(half, 0, own->comm, other_leader, own->tag, &both))) &&
      adds_up(own, both, !is_upper(own));
  if (both != MPI_COMM_NULL) MPI_Comm_free(&both);
  return is_well;
}

/* Only a time limit ends the wait for a half that has failed to come. */
static bool meet_at_port(struct part* own, MPI_Comm half) {
  char port[MPI_MAX_PORT_NAME] = "";
  if (own->rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
  bool is_well = all_have(own, SUCCEEDS(MPI_Bcast(port, sizeof port, MPI_CHAR, 0, own->comm)));
  if (is_well) {
    MPI_Comm both = MPI_COMM_NULL;
    MPI_Info brief = MPI_INFO_NULL;
    MPI_Info_create(&brief);
    MPI_Info_set(brief, "timeout", "0.2");
    const int code = (is_upper(own) ? MPI_Comm_connect : MPI_Comm_accept)(port, brief, 0, half, &both);
    MPI_Info_free(&brief);
    is_well = code == MPI_ERR_PORT || (SUCCEEDS(code) && adds_up(own, both, !is_upper(own)));
    if (both != MPI_COMM_NULL) MPI_Comm_disconnect(&both);
  }
  if (own->rank == 0) MPI_Close_port(port);
  return is_well;
}

static bool halves(struct part* own) {
  MPI_Comm half = MPI_COMM_NULL;
  if (own->size == 1) return true;
  bool is_well = all_have(own, SUCCEEDS(MPI_Comm_split(own->comm, is_upper(own), 0, &half)));
  const int kind = draw(own, own->heals ? 2 : 3);
  is_well = is_well && (kind == 0   ? adds_up(own, half, is_upper(own))
                        : kind == 1 ? bridge(own, half)
                                    : meet_at_port(own, half));
  if (half != MPI_COMM_NULL) MPI_Comm_free(&half);
  return is_well;
}

/* -- Windows and files ---------------------------------------------------------------------------------- */

static bool put_between_fences(struct part* own, MPI_Win window) {
  return SUCCEEDS(MPI_Win_fence(0, window)) &&
         SUCCEEDS(MPI_Put(own->out, own->count, MPI_INT, own->to, 0, own->count, MPI_INT, window)) &&
         SUCCEEDS(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
}

static MPI_Group group_of(MPI_Win window, int rank) {
  MPI_Group all = MPI_GROUP_NULL, one = MPI_GROUP_NULL;
  MPI_Win_get_group(window, &all);
  MPI_Group_incl(all, 1, &rank, &one);
  MPI_Group_free(&all);
  return one;
}

static bool put_when_posted(struct part* own, MPI_Win window) {
  MPI_Group origin = group_of(window, own->from), target = group_of(window, own->to);
  const bool is_well =
      SUCCEEDS(MPI_Win_post(origin, 0, window)) && SUCCEEDS(MPI_Win_start(target, 0, window)) &&
      SUCCEEDS(MPI_Put(own->out, own->count, MPI_INT, own->to, 0, own->count, MPI_INT, window)) &&
      SUCCEEDS(MPI_Win_complete(window)) && SUCCEEDS(MPI_Win_wait(window));
  MPI_Group_free(&origin);
  MPI_Group_free(&target);
  return is_well;
}

/* All ranks first contend for one lock, so that a death is likely to hit its holder. */
static bool put_under_locks(struct part* own, MPI_Win window) {
  const int contended = draw(own, own->size);
  int unused = 0;
  if (!SUCCEEDS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, contended, 0, window))) return false;
  const bool has_fetched =
      SUCCEEDS(MPI_Fetch_and_op(NULL, &unused, MPI_INT, contended, 0, MPI_NO_OP, window));
  return SUCCEEDS(MPI_Win_unlock(contended, window)) && has_fetched &&
         SUCCEEDS(MPI_Win_lock(MPI_LOCK_SHARED, own->to, 0, window)) &&
         SUCCEEDS(MPI_Accumulate(own->out, own->count, MPI_INT, own->to, 0, own->count, MPI_INT, MPI_REPLACE,
                                 window)) &&
         SUCCEEDS(MPI_Win_unlock(own->to, window)) && SUCCEEDS(MPI_Barrier(own->comm));
}

static bool windows(struct part* own) {
  static bool (*const epochs[])(struct part*, MPI_Win) = {put_between_fences, put_when_posted,
                                                          put_under_locks};
  const MPI_Aint bytes = own->count * (MPI_Aint)sizeof(int);
  MPI_Win window = MPI_WIN_NULL;
  const bool is_made = SUCCEEDS(
      draw(own, 2) ? MPI_Win_create(own->in, bytes, sizeof(int), MPI_INFO_NULL, own->comm, &window)
                   : MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, own->comm, &own->in, &window));
  if (is_made) MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  const bool is_well = all_have(own, is_made) && epochs[draw(own, 3)](own, window);
  REQUIRE(!is_well || came_from(own, own->from));
  if (!is_well && is_made) MPIX_Win_revoke(window);
  if (!is_well) MPIX_Comm_revoke(own->comm);
  return is_made && SUCCEEDS(MPI_Win_free(&window)) && is_well;
}

static bool write_and_read_back(struct part* own, MPI_File file) {
  const int run = 1 + draw(own, own->count), runs = own->count / run;
  const MPI_Offset run_bytes = run * (MPI_Offset)sizeof(int);
  own->count = run * runs;
  MPI_Datatype stripes = MPI_DATATYPE_NULL;
  MPI_Type_vector(runs, run, run * own->size, MPI_INT, &stripes);
  MPI_Type_commit(&stripes);
  const bool is_well =
      SUCCEEDS(MPI_File_write_shared(file, own->out, 1, MPI_INT, MPI_STATUS_IGNORE)) &&
      SUCCEEDS(MPI_File_set_view(file, own->rank * run_bytes, MPI_INT, stripes, "native", MPI_INFO_NULL)) &&
      SUCCEEDS(MPI_File_write_all(file, own->out, own->count, MPI_INT, MPI_STATUS_IGNORE)) &&
      SUCCEEDS(MPI_File_sync(file)) &&
      SUCCEEDS(MPI_File_set_view(file, own->from * run_bytes, MPI_INT, stripes, "native", MPI_INFO_NULL)) &&
      SUCCEEDS(MPI_File_read_all(file, own->in, own->count, MPI_INT, MPI_STATUS_IGNORE));
  MPI_Type_free(&stripes);
  REQUIRE(!is_well || came_from(own, own->from));
  return is_well;
}

/* Never the same file twice: a host that was stopped and given up may still write when it wakes. */
static bool files(struct part* own) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  long number = now.tv_sec * 1000000000 + now.tv_nsec;
  if (!all_have(own, SUCCEEDS(MPI_Bcast(&number, 1, MPI_LONG, 0, own->comm)))) return false;
  char name[64];
  snprintf(name, sizeof name, "data/%ld", number);
  MPI_File file = MPI_FILE_NULL;
  const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  const bool is_open = SUCCEEDS(MPI_File_open(own->comm, name, mode, MPI_INFO_NULL, &file));
  const bool is_well = all_have(own, is_open) && write_and_read_back(own, file);
  if (!is_well && is_open) MPIX_File_revoke(file);
  return is_open && SUCCEEDS(MPI_File_close(&file)) && is_well;
}

/* -- Threads and spawning ------------------------------------------------------------------------------- */

static void* exercise_aside(void* argument) {
  struct part* own = argument;
  if (messages(own) && reductions(own)) return own;
  MPIX_Comm_revoke(own->comm);
  return NULL;
}

static bool threads(struct part* own) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE) return true;
  static struct buffers memory;
  MPI_Comm twin = MPI_COMM_NULL;
  bool is_well = all_have(own, SUCCEEDS(MPI_Comm_dup(own->comm, &twin)));
  if (is_well) {
    struct part other = part_in((struct round){twin, own->seed, .memory = &memory});
    pthread_t thread;
    void* outcome = NULL;
    REQUIRE(pthread_create(&thread, NULL, exercise_aside, &other) == 0);
    is_well = all_have(own, exchanges(own)) && windows(own);
    if (!is_well) MPIX_Comm_revoke(own->comm);
    pthread_join(thread, &outcome);
    is_well &= outcome != NULL;
  }
  if (twin != MPI_COMM_NULL) MPI_Comm_free(&twin);
  return is_well;
}

/* Each side counts the other. A child's death spoils nothing of the parents'. */
void exercise_as_child(MPI_Comm parents) {
  const int one = 1;
  int counted = 0, expected = 0;
  MPI_Comm_set_errhandler(parents, MPI_ERRORS_RETURN);
  MPI_Comm_remote_size(parents, &expected);
  if (SUCCEEDS(MPI_Allreduce(&one, &counted, 1, MPI_INT, MPI_SUM, parents))) REQUIRE(counted == expected);
  REQUIRE(MPI_Comm_disconnect(&parents) == MPI_SUCCESS);
}

static bool children(struct part* own) {
  MPI_Comm family = MPI_COMM_NULL;
  const int code = spawn("child", 1 + draw(own, 2), own->comm, &family);
  if (code == MPI_SUCCESS) exercise_as_child(family);
  return code == MPI_ERR_SPAWN || SUCCEEDS(code);
}

bool exercise(struct round round) {
  static bool (*const all[])(struct part*) = {messages,
                                              messages,
                                              scattered_message,
                                              reductions,
                                              exchanges,
                                              overlapping_collectives,
                                              persistent_requests,
                                              halves,
                                              halves,
                                              windows,
                                              windows,
                                              files,
                                              threads,
                                              children};
  enum { count = sizeof all / sizeof *all, unfit_for_healing = 2 };
  struct part own = part_in(round);
  const bool is_well = all[draw(&own, round.heals ? count - unfit_for_healing : count)](&own);
  if (!is_well) MPIX_Comm_revoke(round.comm);
  return is_well;
}
