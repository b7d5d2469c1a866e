/* rma/local/offers.hpp and locks.hpp. A fetch-and-add is offered to its target, and may be withdrawn. A third
 * process adds to the same word in hardware, past the update lock. Each counts exactly once. */
#include "ordering.pml"

byte word, fetched = 9, finished;
bit settled, answered, updater, atomic_target;

inline add_under_lock(result) {
  ordered_by(1, updater = 1, is_bypassed = atomic_target); /* try_lock */
  !is_bypassed || !atomic_target;
  result = word;
  ordered_by(2, word = result + 1, updater = 0) /* the store in ~update_lock */
}

active proctype origin() {
  bit has_withdrawn, is_bypassed, seen;
  byte result;
  if
  :: atomic { has_withdrawn = !settled; settled = 1 }
  :: skip
  fi;
  if
  :: has_withdrawn -> add_under_lock(result)
  :: else -> ordered_by(3, answered, result = fetched) /* the acquire in await_answer */
  fi;
  assert(result <= 1);
  finished++
}

active proctype target() {
  bit has_taken, is_bypassed;
  byte result;
  atomic { has_taken = !settled; settled = 1 };
  if
  :: has_taken -> add_under_lock(result); ordered_by(4, fetched = result, answered = 1) /* the release in on_offer */
  :: else
  fi;
  finished++
}

active proctype bypasser() {
  bit is_locked;
  do
  :: ordered_by(5, atomic_target = 1, is_locked = updater); /* try_bypass */
     if
     :: is_locked -> atomic_target = 0; !updater
     :: else -> ordered_by(6, word++, atomic_target = 0); break /* its release */
     fi
  od;
  finished == 2;
  assert(word == 2)
}
