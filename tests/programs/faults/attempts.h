/* Counts the attempts of a body. A rank's memory goes back with it, so the count is in a file: in the folder
 * $ATTEMPTS, or else in one that the ranks make for it. */
#pragma once

#include <limits.h>
#include <sys/stat.h>
#include <troupe/heal.h>

#include "scenario.h"

static char attempts_folder[PATH_MAX / 2];
/* The first is 0. */
static int attempt;

static inline void path_of_attempt(char path[PATH_MAX], int number) {
  snprintf(path, PATH_MAX, "%s/%d", attempts_folder, number);
}

static inline void count_and_run(MPI_Comm comm, void* body) {
  char path[PATH_MAX];
  for (attempt = 0; rank == 0 && (path_of_attempt(path, attempt), mkdir(path, S_IRWXU) != 0);) ++attempt;
  OK(MPI_Bcast(&attempt, 1, MPI_INT, 0, comm));
  (*(void (**)(MPI_Comm))body)(comm);
}

/* troupe_heal, for a body that reads `attempt`. */
static inline int heal_with(void (*body)(MPI_Comm), MPI_Info options) {
  char path[PATH_MAX];
  const char* const given = getenv("ATTEMPTS");
  if (given) {
    snprintf(attempts_folder, sizeof attempts_folder, "%s", given);
  } else {
    snprintf(attempts_folder, sizeof attempts_folder, "%s/troupe-attempts-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    CHECK(rank != 0 || mkdtemp(attempts_folder));
    OK(MPI_Bcast(attempts_folder, sizeof attempts_folder, MPI_CHAR, 0, WORLD));
  }
  const int code = troupe_heal(count_and_run, &body, options);
  if (given || rank != 0) return code;
  for (int number = 0; path_of_attempt(path, number), rmdir(path) == 0;) ++number;
  rmdir(attempts_folder);
  return code;
}

static inline int heal(void (*body)(MPI_Comm)) { return heal_with(body, MPI_INFO_NULL); }
