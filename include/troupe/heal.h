/* Healing: after any failure, every rank is as it was on entering troupe_heal, and runs the body again with
 * the memory of the last checkpoint. All but troupe_scratch return an MPI error code, after calling an error
 * handler. */
#pragma once

#include <mpi.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs `body` until all ranks have returned from it in the same attempt. Collective over MPI_COMM_WORLD,
 * once. The body's communicator has the same size and order. `options` may be MPI_INFO_NULL, or hold the keys
 * "copies", "directory" and "shrink". */
int troupe_heal(void (*body)(MPI_Comm comm, void* argument), void* argument, MPI_Info options);

/* In the body: puts that memory into all later checkpoints. The first time that an attempt
 * names it, it gets its content from the last checkpoint, if it is in there. */
int troupe_keep(const char* name, void* memory, size_t bytes);

/* The same, for memory that is equal at all ranks at each checkpoint. A job of any size gets it back. */
int troupe_keep_shared(const char* name, void* memory, size_t bytes);

/* The same, for the bytes of a global array from `offset` on. A job of any size gets them back, however it
 * cuts the array. All ranks make an attempt's first call for each name, in the same order. */
int troupe_keep_block(const char* name, void* memory, size_t bytes, size_t offset);

/* In the body, at all ranks: saves what is kept. */
int troupe_checkpoint(void);

/* In the body: its work is not done when it returns. The checkpoint directory is then kept, and troupe_heal
 * fails at all ranks. */
int troupe_give_up(void);

/* In the body: zeroed memory that is freed when the body ends. NULL if there is none. */
void* troupe_scratch(size_t bytes);

#ifdef __cplusplus
}
#endif
