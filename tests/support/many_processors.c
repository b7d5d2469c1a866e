/* Preloaded into mpiexec, this makes its host seem to have 128 processors. */
#include <string.h>
#include <sys/types.h>

int sched_getaffinity(pid_t process, size_t size, void* mask) {
  (void)process;
  memset(mask, 0, size);
  memset(mask, 0xff, 128 / 8);
  return 0;
}
