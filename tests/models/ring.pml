/* transport/shm/ring.hpp. Three records go through a ring with room for one, whose writer sleeps while it is
 * full. A lost wake-up shows as a process that never ends. */
#include "ordering.pml"
#define records 3

byte payload, commit_word, consumed;
bit writer_waits, is_woken;

active proctype writer() {
  byte number = 1, seen;
  do
  :: number > records -> break
  :: number <= records && seen == number - 1 ->
     ordered_by(1, payload = number, commit_word = number); /* the release in append */
     number++
  :: else ->
     ordered_by(2, writer_waits = 1, seen = consumed); /* find_room_and_write */
     if
     :: seen < number - 1 -> is_woken; is_woken = 0
     :: else
     fi
  od
}

active proctype reader() {
  byte number = 1, seen, copied;
  bit waits;
  do
  :: number > records -> break
  :: number <= records && (commit_word == number || WITHOUT == 3) ->
     ordered_by(3, seen = commit_word, copied = payload); /* the acquire in has_record */
     if
     :: seen == number ->
        assert(copied == number);
        /* The store in release_room comes after the reads of the record, and before that of the flag. */
        if
        :: copied = payload; ordered_by(4, consumed = number, waits = writer_waits)
        :: WITHOUT == 5 -> consumed = number; waits = writer_waits; copied = payload
        fi;
        assert(copied == number);
        if
        :: waits -> writer_waits = 0; is_woken = 1
        :: else
        fi;
        number++
     :: else
     fi
  od
}
