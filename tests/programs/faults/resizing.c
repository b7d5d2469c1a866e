/* Kept data that any number of ranks can take over. */
#include "attempts.h"

enum { length = 100003, steps = 8 };

/* What a body has found of the step that it starts from. */
static int first_step;

/* The blocks are of unequal lengths, one of them 0, and each attempt cuts them in another way. */
static long start_of(int of_rank) {
  const long share = of_rank + (of_rank > 0 && of_rank < size ? attempt % 2 : 0);
  return length * share * share / size / size;
}

/* $END is a command that ends the attempt in step 5. */
static void add_indices(MPI_Comm comm) {
  const long first = start_of(rank), count = start_of(rank + 1) - first;
  long* const values = troupe_scratch((count + 1) * sizeof *values);
  int step = 0, own = rank;
  OK(troupe_keep_shared("step", &step, sizeof step));
  OK(troupe_keep_block("values", values, count * sizeof *values, first * sizeof *values));
  if (getenv("UNEQUAL")) OK(troupe_keep_shared("unequal", &own, sizeof own));
  for (first_step = step; step < steps;) {
    for (long index = 0; index < count; ++index) values[index] += first + index;
    if (step == 5 && attempt == 0 && rank == 0) {
      EQUAL(system(getenv("END") ? getenv("END") : "kill -9 $PPID"), 0);
      pause();
    }
    ++step;
    OK(troupe_checkpoint());
  }
  for (long index = 0; index < count; ++index) EQUAL(values[index], steps * (first + index));
  EQUAL(size_of(comm), size);
}

SCENARIO(an_array_is_cut_anew_after_a_failure, .ranks = 4, .networked = true) {
  OK(heal(add_indices));
  EQUAL(first_step, 5);
}

static void ask_for_too_much(MPI_Comm comm) {
  char block[8] = "";
  EQUAL(troupe_keep_block("beyond", block, 2, (size_t)-1), MPI_ERR_ARG);
  EQUAL(troupe_keep_block("short", block, 4 + attempt, 4UL * rank),
        attempt == 1 && rank == 1 ? MPI_ERR_SIZE : MPI_SUCCESS);
  if (attempt == 0) OK(troupe_keep_block("block", block, 4, 4UL * rank));
  if (attempt == 1) EQUAL(troupe_keep("block", block, 4), MPI_ERR_ARG);
  OK(troupe_checkpoint());
  if (attempt == 0) MPIX_Comm_revoke(comm);
}

SCENARIO(a_block_must_be_in_the_checkpoint_whole, .ranks = 2) { OK(heal(ask_for_too_much)); }

static MPI_Info options_with_shrink(const char* value) {
  MPI_Info options;
  OK(MPI_Info_create(&options));
  OK(MPI_Info_set(options, "shrink", value));
  return options;
}

static void keep_own_data(MPI_Comm comm) { EQUAL(troupe_keep("own", &comm, sizeof(MPI_Comm)), MPI_ERR_ARG); }

SCENARIO(a_job_that_may_shrink_keeps_nothing_of_its_own, .ranks = 1) {
  EQUAL(heal_with(keep_own_data, options_with_shrink("perhaps")), MPI_ERR_INFO_VALUE);
  OK(heal_with(keep_own_data, options_with_shrink("TRUE")));
}

SCENARIO(may_shrink, .by_hand = true) {
  OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL));
  heal_with(add_indices, options_with_shrink("true"));
  if (rank == 0) printf("%d ranks from step %d\n", size, first_step);
}
