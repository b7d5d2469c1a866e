/* Keeps a rank outside MPI, as if it computed, until another lets it go on. All hosts see the same files. */
#pragma once

#include <fcntl.h>

#include "io/scratch_file.h"

/* `name` is from `scratch_name`. */
static inline void stay_outside_mpi(const char* name) {
  while (unlink(name) != 0) usleep(200);
}

static inline void let_go_on(const char* name) { OK(close(creat(name, 0600))); }
