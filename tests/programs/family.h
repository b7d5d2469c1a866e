/* What the tests of dynamic processes share. Children run the scenario of their parents. */
#pragma once

#include "scenario.h"

#define SELF MPI_COMM_SELF

static inline MPI_Comm parent(void) {
  MPI_Comm family = MPI_COMM_NULL;
  OK(MPI_Comm_get_parent(&family));
  if (family != MPI_COMM_NULL) OK(MPI_Comm_set_errhandler(family, MPI_ERRORS_RETURN));
  return family;
}

static inline int try_spawn(const char* command, int count, const char* key, const char* value, MPI_Comm comm,
                            MPI_Comm* family, int* codes) {
  MPI_Info hints = MPI_INFO_NULL;
  OK(MPI_Info_create(&hints));
  if (key) OK(MPI_Info_set(hints, key, value));
  const int code = MPI_Comm_spawn(command, arguments + 1, count, hints, 0, comm, family, codes);
  OK(MPI_Info_free(&hints));
  return code;
}

/* Gives both parents and children their intercommunicator. */
static inline MPI_Comm family_with(int count, const char* key, const char* value) {
  MPI_Comm family = parent();
  if (family == MPI_COMM_NULL)
    OK(try_spawn(arguments[0], count, key, value, WORLD, &family, MPI_ERRCODES_IGNORE));
  return family;
}

static inline int remote_size(MPI_Comm comm) {
  int count = 0;
  OK(MPI_Comm_remote_size(comm, &count));
  return count;
}

static inline void count_and_disconnect(MPI_Comm* both, int expected) {
  MPI_Comm merged = MPI_COMM_NULL;
  int count = 1;
  OK(MPI_Intercomm_merge(*both, 0, &merged));
  OK(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, merged));
  EQUAL(count, expected);
  OK(MPI_Comm_free(&merged));
  OK(MPI_Comm_disconnect(both));
  CHECK(*both == MPI_COMM_NULL);
}
