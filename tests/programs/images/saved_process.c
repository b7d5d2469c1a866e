/* What a rank has outside MPI when mpiexec --heal saves it. Most tests take a checkpoint at the gate "first"
 * and kill a rank at "second", so what lies between runs twice and must count once. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>

#include "gates.h"

static int (*next_setcontext)(const ucontext_t*);
__attribute__((constructor)) static void find_setcontext(void) {
  *(void**)&next_setcontext = dlsym(RTLD_NEXT, "setcontext");
}

/* A restored thread calls this first. It takes stack as a profiler's wrapper or an old dynamic linker does.
 */
__attribute__((visibility("default"))) int setcontext(const ucontext_t* context) {
  volatile char room[4096];
  for (size_t i = 0; i < sizeof room; ++i) room[i] = 1;
  return next_setcontext(context);
}

static void pass_both_gates(void) {
  wait_at("first");
  wait_at("second");
}

/* The sums stay in registers, and nearly all of the time goes to them. */
SCENARIO(in_computation, .by_hand = true) {
  enum { stretch = 1 << 20 };
  EQUAL(fesetround(FE_UPWARD), 0);
  announce("first");
  do {
    double halves = 0;
    long whole = 0;
    for (long i = 0; i < stretch; ++i) halves += 0.5 * (double)i, whole += (long)halves & 1 ? i : -i;
    CHECK(halves == 0.25 * stretch * (stretch - 1));
    static long earlier;
    CHECK(earlier == 0 || whole == earlier);
    earlier = whole;
  } while (!is_open("first"));
  wait_at("second");
  const volatile double tiny = 1e-30;
  CHECK(1 + tiny > 1);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long rounds_ordered, rounds_done;
static _Thread_local long own_total;
enum { workers = 3, rounds = 3 };

static void* work(void* share) {
  sigset_t mask;
  sigfillset(&mask);
  if ((long)share == 1) pthread_sigmask(SIG_SETMASK, &mask, NULL);
  for (long round = 1; round <= rounds; ++round) {
    EQUAL(pthread_mutex_lock(&mutex), 0);
    while (rounds_ordered < round) EQUAL(pthread_cond_wait(&changed, &mutex), 0);
    own_total += (long)share;
    ++rounds_done;
    pthread_cond_broadcast(&changed);
    EQUAL(pthread_mutex_unlock(&mutex), 0);
  }
  pthread_sigmask(SIG_SETMASK, NULL, &mask);
  EQUAL(sigismember(&mask, SIGUSR1), (long)share == 1);
  /* It finds the thread by the id that libc has stored. */
  EQUAL(pthread_getaffinity_np(pthread_self(), sizeof(cpu_set_t), &(cpu_set_t){0}), 0);
  return (void*)own_total;
}

/* The caller holds the mutex. */
static void order_a_round(void) {
  ++rounds_ordered;
  pthread_cond_broadcast(&changed);
  while (rounds_done < rounds_ordered * workers) EQUAL(pthread_cond_wait(&changed, &mutex), 0);
}

SCENARIO(with_threads, .by_hand = true, .threads = true) {
  pthread_t threads[workers];
  own_total = -1;
  for (long i = 0; i < workers; ++i) EQUAL(pthread_create(&threads[i], NULL, work, (void*)(i + 1)), 0);
  EQUAL(pthread_mutex_lock(&mutex), 0);
  order_a_round();
  wait_at("first");
  order_a_round();
  wait_at("second");
  order_a_round();
  EQUAL(pthread_mutex_unlock(&mutex), 0);
  for (long i = 0; i < workers; ++i) {
    void* total = NULL;
    EQUAL(pthread_join(threads[i], &total), 0);
    EQUAL((long)total, rounds * (i + 1));
  }
  EQUAL(own_total, -1);
}

enum { in_poll, in_timed_poll, in_select, in_read, in_semaphore, in_sleeps, in_short_polls, ways_to_wait };
static int wakeup[2];
static sem_t semaphore;
static atomic_bool is_over;

static void* wait_in(void* way) {
  struct pollfd watched = {wakeup[0], POLLIN, 0};
  struct timespec limit;
  fd_set set;
  switch ((long)way) {
    case in_poll: EQUAL(poll(&watched, 1, -1), 1); break;
    case in_timed_poll: EQUAL(poll(&watched, 1, 1000000), 1); break;
    case in_select:
      FD_ZERO(&set);
      FD_SET(wakeup[0], &set);
      EQUAL(select(wakeup[0] + 1, &set, NULL, NULL, &(struct timeval){1000, 0}), 1);
      break;
    case in_read: EQUAL(read(wakeup[0], &(char){0}, 1), 1); break;
    case in_semaphore:
      clock_gettime(CLOCK_REALTIME, &limit);
      limit.tv_sec += 1000;
      EQUAL(sem_timedwait(&semaphore, &limit), 0);
      break;
    case in_sleeps:
      while (!is_over) EQUAL(nanosleep(&(struct timespec){0, 30000000}, NULL), 0);
      break;
    default:
      while (!is_over) EQUAL(poll(NULL, 0, 30), 0);
  }
  return NULL;
}

SCENARIO(in_system_calls, .by_hand = true, .threads = true) {
  pthread_t threads[ways_to_wait];
  EQUAL(pipe(wakeup), 0);
  EQUAL(sem_init(&semaphore, 0, 0), 0);
  for (long way = 0; way < ways_to_wait; ++way)
    EQUAL(pthread_create(&threads[way], NULL, wait_in, (void*)way), 0);
  pass_both_gates();
  is_over = true;
  EQUAL(write(wakeup[1], "ab", 2), 2);
  EQUAL(sem_post(&semaphore), 0);
  for (long way = 0; way < ways_to_wait; ++way) EQUAL(pthread_join(threads[way], NULL), 0);
}

static char signal_stack[1 << 16];
static volatile sig_atomic_t signals_on_own_stack;

static void count_signal(int number) {
  (void)number;
  const char* frame = __builtin_frame_address(0);
  signals_on_own_stack += frame > signal_stack && frame < signal_stack + sizeof signal_stack;
}

static long use_stack(int pages) {
  volatile char page[4096];
  page[0] = 1;
  return pages == 0 ? 0 : use_stack(pages - 1) + page[0];
}

SCENARIO(with_process_settings, .by_hand = true) {
  enum { growth = 1 << 20 };
  EQUAL(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL), 0);
  EQUAL(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_ONSTACK}, NULL), 0);
  signal(SIGUSR2, SIG_IGN);
  char before[PATH_MAX], after[PATH_MAX];
  CHECK(mkdir("inner", 0700) == 0 || errno == EEXIST);
  EQUAL(chdir("inner"), 0);
  CHECK(getcwd(before, sizeof before) != NULL);
  umask(0123);
  setenv("SET_BY_THE_PROGRAM", "yes", 1);
  char* old_heap = memset(sbrk(growth), 5, growth);
  pass_both_gates();

  EQUAL(raise(SIGUSR1), 0);
  EQUAL(signals_on_own_stack, 1);
  EQUAL(raise(SIGUSR2), 0);
  CHECK(getcwd(after, sizeof after) != NULL && strcmp(before, after) == 0);
  EQUAL(umask(0), 0123);
  CHECK(getenv("SET_BY_THE_PROGRAM") != NULL);
  char* new_heap = sbrk(growth);
  CHECK(new_heap >= old_heap + growth && new_heap != (char*)-1);
  memset(new_heap, 6, growth);
  EQUAL(old_heap[growth - 1], 5);
  EQUAL(use_stack(800), 800);
  /* NOLINTNEXTLINE(cert-env33-c) */
  EQUAL(WEXITSTATUS(system("exit 9")), 9);
}

static void put(int file, const char* text) { EQUAL(write(file, text, strlen(text)), strlen(text)); }

static void check_content(int file, const char* expected) {
  char text[64] = "";
  EQUAL(pread(file, text, sizeof text - 1, 0), strlen(expected));
  CHECK(strcmp(text, expected) == 0);
}

SCENARIO(with_descriptors, .by_hand = true) {
  char name[32];
  snprintf(name, sizeof name, "file-%d", rank);
  const int file = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600), twin = dup2(file, 200);
  const int apart = open(name, O_RDONLY), temporary = fileno(tmpfile());
  int ends[2];
  EQUAL(pipe2(ends, O_NONBLOCK), 0);
  EQUAL(flock(file, LOCK_EX), 0);
  put(file, "a");
  put(temporary, "1");
  wait_at("first");
  put(twin, "b");
  put(temporary, "2");
  wait_at("second");
  put(file, "c");
  put(temporary, "3");

  check_content(apart, "abc");
  check_content(temporary, "123");
  EQUAL(lseek(twin, 0, SEEK_CUR), 3);
  EQUAL(lseek(apart, 0, SEEK_CUR), 0);
  EQUAL(fcntl(file, F_GETFD), FD_CLOEXEC);
  EQUAL(fcntl(twin, F_GETFD), 0);
  CHECK(flock(apart, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK);
  char byte = 0;
  CHECK(read(ends[0], &byte, 1) < 0 && errno == EAGAIN);
  put(ends[1], "p");
  CHECK(read(ends[0], &byte, 1) == 1 && byte == 'p');
}

static void append_to(const char* name, const char* text) {
  const int file = open(name, O_WRONLY | O_CREAT | O_APPEND, 0644);
  put(file, text);
  EQUAL(close(file), 0);
}

/* One rank changes the files that the test has made in data/. Nearly every step would fail, or give another
 * result, if it met its own effects. */
SCENARIO(changes_files, .by_hand = true) {
  EQUAL(chdir("data"), 0);
  FILE* stream = fopen("stream", "w");
  fputs("still in its buffer\n", stream);
  const int log = open("log", O_WRONLY | O_APPEND), table = open("table", O_RDWR);
  put(log, "before\n");
  wait_at("first");

  fputs("flushed\n", stream);
  fflush(stream);
  put(log, "between\n");
  append_to("reopened", "between\n");
  for (off_t at = 5; at < 300000; at += 70000) {
    char byte = 0;
    EQUAL(pread(table, &byte, 1, at), 1);
    EQUAL(pwrite(table, &(char){(char)(byte + 1)}, 1, at), 1);
  }
  const int mapped = open("mapped", O_RDWR);
  char* bytes = mmap(NULL, 4, PROT_READ | PROT_WRITE, MAP_SHARED, mapped, 0);
  ++bytes[1];
  EQUAL(munmap(bytes, 4), 0);
  EQUAL(truncate("cut", 3), 0);
  put(open("rewritten", O_WRONLY | O_TRUNC), "new\n");
  put(open("created", O_WRONLY | O_CREAT | O_EXCL, 0640), "new\n");
  EQUAL(rename("draft", "final"), 0);
  EQUAL(rename("folder", "moved"), 0);
  append_to("moved/inner/file", "between\n");
  EQUAL(unlink("removed"), 0);
  EQUAL(unlink("link"), 0);
  EQUAL(symlink("table", "link"), 0);
  EQUAL(rmdir("empty"), 0);
  EQUAL(mkdir("made", 0750), 0);
  append_to("made/file", "between\n");
  /* NOLINTNEXTLINE(cert-env33-c) */
  EQUAL(system("set -e; echo child >>log; sed -i s/^/x/ edited; rm -r tree; mkdir -p a/b; cp table a/b"), 0);
  wait_at("second");

  put(log, "after\n");
  EQUAL(fclose(stream), 0);
}

static void read_numbers(long from, long to) {
  char line[32];
  const int reader = getenv("READER") != NULL ? (int)strtol(getenv("READER"), NULL, 10) : 0;
  for (long expected = from; rank == reader && expected <= to; ++expected) {
    CHECK(fgets(line, sizeof line, stdin) != NULL);
    EQUAL(strtol(line, NULL, 10), expected);
  }
}

/* Its input is that of `seq 90000`. */
SCENARIO(reads_input, .by_hand = true) {
  read_numbers(1, 30000);
  wait_at("first");
  read_numbers(30001, 60000);
  wait_at("second");
  read_numbers(60001, 90000);
  EQUAL(getchar(), EOF);
}

/* These have something that cannot be saved at the first gate, and no longer at the second. */
SCENARIO(has_a_socket, .by_hand = true) {
  const int end = socket(AF_UNIX, SOCK_STREAM, 0);
  wait_at("first");
  EQUAL(close(end), 0);
  wait_at("second");
}

SCENARIO(has_a_writable_mapping, .by_hand = true) {
  void* bytes = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, open("mapped", O_RDWR | O_CREAT, 0600), 0);
  wait_at("first");
  EQUAL(munmap(bytes, 1), 0);
  wait_at("second");
}

/* Sanitizers write here and there in such a mapping. Allocators only reserve one, and take pieces of it. */
SCENARIO(has_vast_address_space, .by_hand = true) {
  const size_t bytes = (size_t)32 << 40, piece = 1 << 20;
  char* vast = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  vast[0] = 1;
  wait_at("first");
  EQUAL(munmap(vast, bytes), 0);

  vast = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EQUAL(mprotect(vast, piece, PROT_READ | PROT_WRITE), 0);
  vast[0] = 2;
  wait_at("second");
  EQUAL(vast[0], 2);
  EQUAL(mprotect(vast + bytes - piece, piece, PROT_READ), 0);
  EQUAL(vast[bytes - 1], 0);
}

SCENARIO(has_a_child, .by_hand = true) {
  /* NOLINTNEXTLINE(cert-env33-c) */
  FILE* child = popen("read -r line; true", "w");
  wait_at("first");
  EQUAL(pclose(child), 0);
  wait_at("second");
}

SCENARIO(has_a_recursive_mutex, .by_hand = true) {
  static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  EQUAL(pthread_mutex_lock(&recursive), 0);
  wait_at("first");
  EQUAL(pthread_mutex_unlock(&recursive), 0);
  wait_at("second");
}
