/* Preloaded into mpiexec, this makes file servers, name servers and the scheduler seem to take two seconds
 * for a call. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* Only the first such call is slow. */
static void delay_if(bool is_slow, bool* has_been) {
  if (!is_slow || *has_been || strcmp(program_invocation_short_name, "mpiexec") != 0) return;
  *has_been = true;
  sleep(2);
}

static bool is_on_disk(int file) {
  struct stat status;
  return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */
ssize_t read(int file, void* buffer, size_t size) {
  static bool has_been;
  delay_if(file == STDIN_FILENO, &has_been);
  return NEXT(read)(file, buffer, size);
}

ssize_t write(int file, const void* buffer, size_t size) {
  static bool has_been;
  delay_if(is_on_disk(file) && memmem(buffer, size, "\"initialized\"", 13) != NULL, &has_been);
  return NEXT(write)(file, buffer, size);
}

int sched_setaffinity(pid_t process, size_t size, const cpu_set_t* allowed) {
  static bool has_been;
  const int result = NEXT(sched_setaffinity)(process, size, allowed);
  delay_if(process != 0, &has_been);
  return result;
}

int mkostemp(char* pattern, int flags) {
  static bool has_been;
  delay_if(true, &has_been);
  return NEXT(mkostemp)(pattern, flags);
}

int getaddrinfo(const char* name, const char* service, const struct addrinfo* hints,
                struct addrinfo** found) {
  static bool has_been;
  delay_if((hints->ai_flags & AI_NUMERICHOST) == 0, &has_been);
  return NEXT(getaddrinfo)(name, service, hints, found);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
