/* Rank 0 hands out tasks, and gives a dead worker's task to another. Task n is to sum the numbers from
 * 1000 n to 1000 n + 999.
 *
 *   mpiexec -n 4 master_worker [VICTIM...]     the ranks named kill themselves on their first task
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { task_count = 100, task_size = 1000, no_task = -1, master = 0 };

static long solve(int task) {
  long sum = 0;
  for (long number = (long)task * task_size; number < (task + 1L) * task_size; ++number) sum += number;
  return sum;
}

static void work(int is_victim) {
  int task = no_task;
  while (MPI_Recv(&task, 1, MPI_INT, master, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS &&
         task != no_task) {
    if (is_victim) raise(SIGKILL);
    const long answer = solve(task);
    MPI_Send(&answer, 1, MPI_LONG, master, 0, MPI_COMM_WORLD);
  }
}

struct worker {
  int task;
  int is_dead;
  long answer;
};

static long direct(int size) {
  struct worker* workers = calloc(size, sizeof *workers);
  MPI_Request* replies = malloc(size * sizeof(MPI_Request));
  int waiting[task_count], waiting_count = task_count;
  long total = 0;
  for (int task = 0; task < task_count; ++task) waiting[task] = task;
  for (int rank = 0; rank < size; ++rank) replies[rank] = MPI_REQUEST_NULL;

  for (;;) {
    for (int rank = 1; rank < size && waiting_count > 0; ++rank) {
      if (workers[rank].is_dead || replies[rank] != MPI_REQUEST_NULL) continue;
      workers[rank].task = waiting[--waiting_count];
      /* If the send fails, so will the receive. */
      MPI_Send(&workers[rank].task, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
      MPI_Irecv(&workers[rank].answer, 1, MPI_LONG, rank, 0, MPI_COMM_WORLD, &replies[rank]);
    }
    int rank = MPI_UNDEFINED;
    if (MPI_Waitany(size, replies, &rank, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED) {
      printf("Worker %d died; task %d goes to another\n", rank, workers[rank].task);
      workers[rank].is_dead = 1;
      waiting[waiting_count++] = workers[rank].task;
    } else if (rank != MPI_UNDEFINED) {
      total += workers[rank].answer;
    } else {
      break;
    }
  }
  /* Tasks are left only if no worker is. */
  while (waiting_count > 0) total += solve(waiting[--waiting_count]);
  for (int rank = 1; rank < size; ++rank) MPI_Send(&(int){no_task}, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
  free(replies);
  free(workers);
  return total;
}

int main(int argc, char** argv) {
  int rank = 0, size = 0, is_victim = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 1; i < argc; ++i) is_victim |= strtol(argv[i], NULL, 10) == rank;

  const long numbers = (long)task_count * task_size, expected = numbers * (numbers - 1) / 2;
  long total = expected;
  if (rank == master) {
    total = direct(size);
    printf("The sum is %ld, which is %s\n", total, total == expected ? "right" : "wrong");
  } else {
    work(is_victim);
  }
  MPI_Finalize();
  return total != expected;
}
