/*
 * A processor's biased lock, as in runtime/core/lock.h. Its worker and another thread take it
 * without limit. Checked: one holds it at a time, and sees what the last holder wrote.
 */
#define LOCK 0
#define IN_PROCESSOR 1
#define BIASED 2
#define HELD_BY 3 /* LOCK or IN_PROCESSOR */
#define QUEUE 4
#define WORDS 5

#include "tso.pml"

/* Not in the C code. */
byte holders;
bit last_written;

/* The other CPU passes a fence at some instant during the call. */
inline membarrier() {
	fence();
#ifndef NO_MEMBARRIER
	DRAINED(1 - cpu)
#endif
}

inline lock_slowly() {
	spin_lock(LOCK);
	if
	:: LOAD(BIASED) -> /* rt_bias_revoke() */
	   store(BIASED, 0);
	   membarrier();
#ifndef NO_WAIT_FOR_OWNER
	   !LOAD(IN_PROCESSOR)
#endif
	:: else
	fi;
	store(HELD_BY, LOCK)
}

inline use_queue() {
	d_step {
		holders++;
		assert(holders == 1 && LOAD(QUEUE) == last_written);
		last_written = !last_written
	}
	store(QUEUE, last_written)
}

inline unlock() {
	d_step { holders--; held_by = LOAD(HELD_BY) }
	store(held_by, 0)
}

active proctype worker()
{
	byte cpu = 0, held_by;

	do
	:: if
	   :: LOAD(BIASED) -> /* bias_enter() */
	      store(IN_PROCESSOR, 1);
#ifndef NO_SECOND_CHECK
	      if
	      :: LOAD(BIASED)
	      :: else -> store(IN_PROCESSOR, 0); lock_slowly()
	      fi
#endif
	   :: else -> lock_slowly()
	   fi;
	   use_queue();
	   if
	   :: LOAD(HELD_BY) == LOCK -> /* rt_bias_count() */
	      store(IN_PROCESSOR, 1);
	      store(HELD_BY, IN_PROCESSOR);
	      store(BIASED, 1);
	      store(LOCK, 0)
	   :: true
	   fi;
	   unlock()
	:: break /* If it never ended, it would hide a thread that waits for ever. */
	od
}

active proctype other()
{
	byte cpu = 1, held_by;

	do
	:: lock_slowly();
	   use_queue();
	   unlock()
	:: break
	od
}
