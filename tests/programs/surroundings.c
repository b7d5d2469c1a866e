/* Jobs in containers, under limits and under other launchers, and the wrappers that tests/jobs puts them
 * behind. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "scenario.h"

SCENARIO(print_the_size, .by_hand = true) { printf("size %d\n", size); }

SCENARIO(print_the_place, .by_hand = true) {
  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0, *appnum = NULL, found = 0, neighbours = 0;
  MPI_Comm shared = MPI_COMM_NULL;
  OK(MPI_Get_processor_name(host, &length));
  OK(MPI_Comm_get_attr(WORLD, MPI_APPNUM, &appnum, &found));
  OK(MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared));
  OK(MPI_Comm_size(shared, &neighbours));
  OK(MPI_Comm_free(&shared));
  printf("place %d/%d:%s/%d:%d\n", rank, size, host, neighbours, *appnum);
}

/* The command is the first argument. */
SCENARIO(run_a_command, .by_hand = true) { EQUAL(system(arguments[2]), 0); }

SCENARIO(share_long_messages_and_windows, .by_hand = true) {
  enum { count = 1 << 16, most_ranks = 8 };
  static int out[most_ranks * count], in[most_ranks * count];
  const int next = (rank + 1) % size;
  for (int index = 0; index < size * count; ++index) out[index] = rank + index;
  OK(MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, WORLD));
  for (int index = 0; index < size * count; ++index)
    EQUAL(in[index], index / count + rank * count + index % count);

  MPI_Win window = MPI_WIN_NULL;
  int *own = NULL, *other = NULL, unit = 0;
  MPI_Aint bytes = 0;
  OK(MPI_Win_allocate_shared(sizeof *own, sizeof *own, MPI_INFO_NULL, WORLD, &own, &window));
  *own = 20 + rank;
  OK(MPI_Win_fence(0, window));
  OK(MPI_Win_shared_query(window, next, &bytes, &unit, &other));
  EQUAL(*other, 20 + next);
  OK(MPI_Win_free(&window));

  OK(MPI_Win_create(out, sizeof out, sizeof *out, MPI_INFO_NULL, WORLD, &window));
  OK(MPI_Win_fence(0, window));
  OK(MPI_Get(in, count, MPI_INT, next, 0, count, MPI_INT, window));
  OK(MPI_Win_fence(0, window));
  EQUAL(in[count - 1], next + count - 1);
  OK(MPI_Win_free(&window));
}

/* Ranks exchange messages until the file `done` exists. */
static void talk_on(MPI_Comm comm) {
  for (int done = 0, round = 0; !done; ++round, usleep(10000)) {
    int mine[8] = {0}, theirs[8];
    OK(MPI_Alltoall(mine, 1, MPI_INT, theirs, 1, MPI_INT, comm));
    done = access("done", F_OK) == 0;
    OK(MPI_Bcast(&done, 1, MPI_INT, 0, comm));
    if (round == 10) close(creat(arguments[2], 0600));
  }
}

/* The first argument names the file that is made once they talk. */
SCENARIO(talk_until_done, .by_hand = true) { talk_on(WORLD); }

/* The same between two jobs. The one that is given no port prints one. */
SCENARIO(connect_and_talk_until_done, .by_hand = true) {
  MPI_Comm both = MPI_COMM_NULL, all = MPI_COMM_NULL;
  char port[MPI_MAX_PORT_NAME];
  if (arguments[3]) {
    OK(MPI_Comm_connect(arguments[3], MPI_INFO_NULL, 0, WORLD, &both));
  } else {
    OK(MPI_Open_port(MPI_INFO_NULL, port));
    puts(port);
    OK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &both));
  }
  OK(MPI_Intercomm_merge(both, 0, &all));
  talk_on(all);
  OK(MPI_Comm_free(&all));
  OK(MPI_Comm_disconnect(&both));
}

/* The host of the child is the first argument. */
SCENARIO(spawn_and_publish, .by_hand = true) {
  MPI_Comm family = MPI_COMM_NULL;
  OK(MPI_Comm_get_parent(&family));
  if (family == MPI_COMM_NULL) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Info info = MPI_INFO_NULL;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "host", arguments[2]));
    OK(MPI_Comm_spawn(arguments[0], arguments + 1, 1, info, 0, WORLD, &family, MPI_ERRCODES_IGNORE));
    OK(MPI_Info_free(&info));
    if (rank == 0) {
      OK(MPI_Open_port(MPI_INFO_NULL, port));
      OK(MPI_Publish_name("slow", MPI_INFO_NULL, port));
    }
  }
  OK(MPI_Comm_disconnect(&family));
}

static void run_filtered(struct sock_fprog filter, char** command) {
  OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
  OK(execvp(command[0], command));
}

/* Runs its arguments as on a kernel whose waitid knows no P_PIDFD. */
SCENARIO(without_waiting_by_pidfd, .bare = true, .by_hand = true) {
  struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_waitid, 0, 3),
                                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, P_PIDFD, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  run_filtered((struct sock_fprog){sizeof steps / sizeof *steps, steps}, arguments + 2);
}

/* Runs its arguments as on a kernel before 5.3. */
SCENARIO(without_pidfds, .bare = true, .by_hand = true) {
  struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_open, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  run_filtered((struct sock_fprog){sizeof steps / sizeof *steps, steps}, arguments + 2);
}

/* The next open of the file that is the first argument takes two seconds, as on a busy file server. */
SCENARIO(delay_an_open, .bare = true, .by_hand = true) {
  sigset_t opened;
  int number = 0;
  sigemptyset(&opened);
  sigaddset(&opened, SIGIO);
  OK(sigprocmask(SIG_BLOCK, &opened, NULL));
  OK(fcntl(open(arguments[2], O_RDONLY), F_SETLEASE, F_WRLCK));
  close(creat("delaying", 0600));
  OK(sigwait(&opened, &number));
  sleep(2);
}
