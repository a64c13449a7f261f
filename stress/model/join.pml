/*
 * A quick join, the end of the joined thread, and a wait that begins at the same time, as in
 * runtime/thread/thread.c. Checked: the waiter is refused or woken, and never left asleep.
 */
#define LOCK 0
#define HANDLE_TAKEN 1
#define WAITERS 2
#define WORDS 3

#include "tso.pml"

bool woken;

/* The thread runs on its joiner's CPU, so the two are one process. */
active proctype joiner()
{
	byte cpu = 0;
	bool is_late;

	if
	:: LOAD(WAITERS) -> goto wake /* It joins the slow way, and the thread ends with its lock. */
	:: else
	fi;
	store(HANDLE_TAKEN, 1); /* join_queued() */
#ifndef NO_FENCE
	fence();
#endif
#ifndef NO_LOOK_AT_LOCK
	is_late = LOAD(LOCK); /* reject_late_waiters() */
#endif
	if
	:: is_late || LOAD(WAITERS) ->
wake:	   spin_lock(LOCK);
	   woken = LOAD(WAITERS);
	   store(LOCK, 0)
	:: else
	fi
}

active proctype waiter()
{
	byte cpu = 1;

	spin_lock(LOCK); /* lock_handle() */
	if
	:: LOAD(HANDLE_TAKEN) -> store(LOCK, 0)
	:: else ->
	   store(WAITERS, 1);
	   store(LOCK, 0);
	   woken || timeout;
	   assert(woken)
	fi
}
