/* actors/collective/board.cpp. One member posts in two rounds, in the same place, and another reads. Either
 * sleeps while it waits for the other. */
#include "ordering.pml"
#define rounds 2

byte bytes, posted_round, rounds_finished;
bit sleepers[2], is_woken[2];

/* The store, and then wake_sleepers with its fence. */
inline publish(word, other) {
  ordered_by(1, word = round, sleeps = sleepers[other]);
  if
  :: sleeps -> sleepers[other] = 0; is_woken[other] = 1
  :: else
  fi
}

/* is_ready_or_enlist, with its fence. */
inline await(word, least, self) {
  do
  :: ordered_by(2, sleepers[self] = 1, seen = word);
     if
     :: seen >= least -> break
     :: else -> is_woken[self]; is_woken[self] = 0
     fi
  od;
  skip
}

active proctype poster() {
  byte round, seen;
  bit sleeps;
  for (round : 1 .. rounds) {
    await(rounds_finished, round - 1, 0);
    ordered_by(3, bytes = round, publish(posted_round, 1)) /* the release in post */
  }
}

active proctype reader() {
  byte round, seen, copied;
  bit sleeps;
  for (round : 1 .. rounds) {
    if
    :: await(posted_round, round, 1);
       ordered_by(4, copied = bytes, publish(rounds_finished, 0)) /* the release in end_round */
    :: WITHOUT == 5 -> copied = bytes; await(posted_round, round, 1) /* the acquire in is_ready */
    fi;
    assert(copied == round)
  }
}
