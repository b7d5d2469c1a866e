/* transport/shm/cma_copier.cpp. A sender withdraws its buffer while the receiver reads it, and a receiver
 * stops while the sender writes. Each program then reuses its buffer at once. */
#include "ordering.pml"

mtype = { message, reused };
mtype source = message, destination;
bit generation, pushing, stopped;

active proctype sender() {
  bit has_claimed;
  atomic { has_claimed = !stopped; pushing = has_claimed };
  if
  :: has_claimed -> ordered_by(1, destination = source, pushing = 0) /* the compare-and-swap in push */
  :: else
  fi;
  ordered_by(2, generation = 1, source = reused) /* the fence in reclaim */
}

active proctype receiver() {
  mtype copied;
  bit seen;
  if
  :: ordered_by(3, copied = source, seen = generation); /* the fence in state_after_reading */
     assert(seen == 1 || copied == message)
  :: stopped = 1;
     !pushing;
     destination = reused;
     generation == 1;
     assert(destination == reused)
  fi
}
