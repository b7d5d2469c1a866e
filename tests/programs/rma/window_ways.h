/* Windows of each flavor, reached directly and by messages, so that one scenario tests every way. */
#pragma once

#include <sys/resource.h>

#include "scenario.h"

enum { created, allocated, dynamic, flavor_count, most_ranks = 16 };
/* The first way of each set. In the last, the program's memory is from MPI_Alloc_mem. */
enum { by_messages = flavor_count, by_alloc_mem = 2 * flavor_count, way_count = 3 * flavor_count };

/* Its displacement unit is one byte. */
struct window {
  MPI_Win win;
  void* memory;
  /* The displacement of each rank's first byte. */
  MPI_Aint at[most_ranks];
  int flavor;
  bool is_from_alloc_mem;
};

/* `memory` is for the flavors that need some. Ranks that cannot share a file are left with messages. */
static inline int try_window(struct window* made, int way, void* memory, MPI_Aint bytes, MPI_Comm comm) {
  struct rlimit usual = {0};
  OK(getrlimit(RLIMIT_FSIZE, &usual));
  if (way >= by_messages && way < by_alloc_mem)
    OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max}));
  *made = (struct window){.memory = memory, .flavor = way % flavor_count};
  const int code = made->flavor == created ? MPI_Win_create(memory, bytes, 1, MPI_INFO_NULL, comm, &made->win)
                   : made->flavor == allocated
                       ? MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, &made->memory, &made->win)
                       : MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &made->win);
  OK(setrlimit(RLIMIT_FSIZE, &usual));
  if (code == MPI_SUCCESS) OK(MPI_Win_set_errhandler(made->win, MPI_ERRORS_RETURN));
  return code;
}

/* Full of zeros. */
static inline struct window open_window(int way, MPI_Aint bytes, MPI_Comm comm) {
  struct window made;
  void* memory = NULL;
  if (way % flavor_count != allocated && way >= by_alloc_mem)
    OK(MPI_Alloc_mem(bytes, MPI_INFO_NULL, &memory));
  if (way % flavor_count != allocated && way < by_alloc_mem) memory = malloc(bytes);
  OK(try_window(&made, way, memory, bytes, comm));
  made.is_from_alloc_mem = memory != NULL && way >= by_alloc_mem;
  memset(made.memory, 0, bytes);
  MPI_Aint first = 0;
  if (made.flavor == dynamic) {
    OK(MPI_Win_attach(made.win, made.memory, bytes));
    OK(MPI_Get_address(made.memory, &first));
  }
  OK(MPI_Allgather(&first, 1, MPI_AINT, made.at, 1, MPI_AINT, comm));
  return made;
}

static inline int close_window(struct window* window) {
  const int code = MPI_Win_free(&window->win);
  CHECK(window->win == MPI_WIN_NULL);
  if (window->is_from_alloc_mem) {
    OK(MPI_Free_mem(window->memory));
  } else if (window->flavor != allocated) {
    free(window->memory);
  }
  return code;
}

static inline void in_every_way(MPI_Aint bytes, void (*body)(const struct window*)) {
  for (int way = 0; way < way_count; ++way) {
    struct window window = open_window(way, bytes, WORLD);
    body(&window);
    OK(close_window(&window));
  }
}

static inline MPI_Group group_of_one(MPI_Win win, int member) {
  MPI_Group all = MPI_GROUP_NULL, one = MPI_GROUP_NULL;
  OK(MPI_Win_get_group(win, &all));
  OK(MPI_Group_incl(all, 1, &member, &one));
  OK(MPI_Group_free(&all));
  return one;
}
