/* Workers draw tasks from a counter in rank 0's window, and put their results there. A death costs only the
 * task that was in hand, even if the worker held the lock. Task n is to sum 1000 n to 1000 n + 999.
 *
 *   mpiexec -n 4 work_counter [VICTIM...]     the ranks named kill themselves while they hold the lock
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { task_count = 100, task_size = 1000, host = 0 };

/* The window is the counter, and then one result for each task. No result is 0. */
enum { counter_at = 0, results_at = 1, window_length = results_at + task_count };

static long work(long task) {
  long sum = 0;
  for (long number = task * task_size; number < (task + 1) * task_size; ++number) sum += number;
  return sum;
}

static long draw_task(MPI_Win window, int is_victim) {
  const long one = 1;
  long task = 0;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, host, 0, window);
  MPI_Fetch_and_op(&one, &task, MPI_LONG, host, counter_at, MPI_SUM, window);
  if (is_victim) {
    MPI_Win_flush(host, window);
    raise(SIGKILL);
  }
  /* The call that closes an epoch reports for all of it. */
  return MPI_Win_unlock(host, window) == MPI_SUCCESS ? task : task_count;
}

static void hand_in(MPI_Win window, long task, long result) {
  MPI_Win_lock(MPI_LOCK_SHARED, host, 0, window);
  MPI_Put(&result, 1, MPI_LONG, host, results_at + task, 1, MPI_LONG, window);
  MPI_Win_unlock(host, window);
}

static void finish(MPI_Win window, const long* results) {
  long sum = 0;
  int deaths = 0;
  MPI_Group failed = MPI_GROUP_NULL;
  MPI_Win_lock(MPI_LOCK_SHARED, host, 0, window);
  for (long task = 0; task < task_count; ++task) sum += results[task] != 0 ? results[task] : work(task);
  MPI_Win_unlock(host, window);
  MPIX_Win_get_failed(window, &failed);
  MPI_Group_size(failed, &deaths);
  MPI_Group_free(&failed);
  printf("The sum is %ld; workers lost: %d\n", sum, deaths);
}

int main(int argc, char** argv) {
  int rank = 0, is_victim = 0, is_done = 1;
  long* memory = NULL;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 1; i < argc; ++i) is_victim |= rank != host && rank == strtol(argv[i], NULL, 10);

  const int length = rank == host ? window_length : 0;
  MPI_Win_allocate(length * (MPI_Aint)sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &memory,
                   &window);
  for (int i = 0; i < length; ++i) memory[i] = 0;
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Barrier(MPI_COMM_WORLD);

  for (long task = 0; (task = draw_task(window, is_victim)) < task_count;) hand_in(window, task, work(task));

  MPIX_Comm_agree(MPI_COMM_WORLD, &is_done); /* unlike a barrier, it waits for every survivor */
  if (rank == host) finish(window, memory + results_at);
  MPI_Win_free(&window);
  MPI_Finalize();
  return 0;
}
