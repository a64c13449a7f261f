/*
 * One green thread, and all that can happen to it: it yields, the monitor retakes its processor, a
 * signal preempts or stops it, a scanner suspends it, and observers read its clock meanwhile. This
 * follows core/, preempt/ and scan/scan.c in runtime/.
 *
 * Checked: no reader's clock goes back; an observer sees at least what the thread has seen; the
 * ledger adds up; a suspended thread makes no progress, is not charged, and has its context saved;
 * and nobody waits for ever. Every process repeats without limit, and only the clock is bounded.
 * ./check sets TICKS, FAULT, and how many MONITORS, SCANNERS and OBSERVERS there are.
 */

#define NONE 0

/* Faults that other accounting has shipped. */
#define MISSED_PREEMPT 1
#define MISSED_SCAN 2
#define SCANNER_WRITES 3
#define ADD_IN_RETRY 4

/* Steps of the protocols that might look needless. */
#define NO_MARK 5
#define NO_OWN_RETRY 6
#define NO_SECOND_LOOK 7
#define NO_SECOND_PASS 8

#include "task.pml"

/* The processor. */
bool locked;
bool queued = true;

/* The thread. */
bool on_worker;		/* worker->thread */
bool bound;		/* preempted, so its own worker must resume it */
bool held;		/* thread->suspended_on */
bool saved = true;	/* thread->sp is good */
byte suspends;

/* Its worker. */
bool retaken;		/* proc->worker != worker */
bool in_runtime = true;
bool in_handler;
bool stopped;
bool granted;
bool timer_signal;
bool scan_signal;

/* Not in the C code: between the return of grt_suspend() and the call of grt_resume(). */
bool scanning;

inline lock() {
	atomic { !locked -> locked = true }
}

inline unlock() {
	locked = false
}

inline sync_processors() {
	!locked
}

inline await_grant() {
	atomic { granted -> granted = false }
}

/* switch_away(), for a yield, a checkpoint or the thread's end. */
inline leave(requeue) {
	in_runtime = true;
	do
	:: atomic { !locked -> locked = true; queued = requeue; break }
	:: locked && FAULT == ADD_IN_RETRY -> add_slice(); !locked
	od;
	ledger_move(false);
	on_worker = false;
	saved = true;
	unlock()
}

active proctype owner() provided (!in_handler)
{
	byte now;
	short total;

	await_grant();
	in_runtime = false;
	do
	:: assert(running && !scanning)
	:: read_own_time()
	:: leave(true);
	   await_grant();
	   in_runtime = false
	:: leave(false);
	   break
	od
}

/* Whichever worker picks the thread. The processor's lock makes it the thread's owner. */
active proctype scheduler()
{
	byte now;

end:	do
	:: atomic { queued && !locked -> locked = true; queued = false }
	   if /* hold_if_suspended() */
	   :: suspends ->
	      held = true;
	      if
	      :: !suspends -> held = false
	      :: else
	      fi
	   :: else
	   fi;
	   if
	   :: held
	   :: else ->
	      atomic { on_worker = true; retaken = false }
	      if
	      :: bound -> bound = false /* rt_grant_bound() */
	      :: else -> ledger_move(true); saved = false /* switch_to() */
	      fi;
	      granted = true
	   fi;
	   unlock()
	od
}

/* It takes the processor and arms the timer. It never touches the ledger. */
active [MONITORS] proctype monitor()
{
end:	do
	:: atomic { !locked && on_worker && !retaken -> retaken = true; timer_signal = true }
	od
}

inline preempt_if_retaken() {
	lock();
	if
	:: retaken ->
#if FAULT == MISSED_PREEMPT
	   restart_slice();
#endif
	   queued = true;
	   ledger_move(false);
	   atomic { saved = true; bound = true }
	   on_worker = false;
	   unlock();
	   await_grant();
	   saved = false;
	   ledger_move(true)
	:: else -> unlock()
	fi
}

inline stop_if_scanned() {
	if
	:: suspends ->
#if FAULT == MISSED_SCAN
	   restart_slice();
#endif
	   ledger_move(false);
	   saved = true;
	   do /* wait_for_resume() */
	   :: stopped = true;
	      !suspends;
	      stopped = false;
	      if
	      :: suspends && FAULT != NO_SECOND_LOOK
	      :: else -> break
	      fi
	   od;
	   saved = false;
	   ledger_move(true)
	:: else
	fi
}

/* The owner stands still meanwhile. A signal inside the runtime is sent again, so here it waits. */
active proctype handler()
{
	byte now;

end:	do
	:: if
	   :: atomic { timer_signal && !in_runtime -> timer_signal = false; in_handler = true }
	      preempt_if_retaken()
	   :: atomic { scan_signal && !in_runtime -> scan_signal = false; in_handler = true }
	   fi;
	   stop_if_scanned();
	   in_handler = false
	od
}

active [SCANNERS] proctype scanner()
{
	byte now;

	do
	:: suspends++; /* grt_suspend() */
	   sync_processors();
#if FAULT == SCANNER_WRITES
	   if
	   :: on_worker -> add_slice(); restart_slice()
	   :: else
	   fi;
#endif
	   do
	   :: atomic { on_worker && !stopped && !scan_signal -> scan_signal = true }
	   :: !on_worker || stopped -> break
	   od;
#if FAULT != NO_SECOND_PASS
	   sync_processors();
#endif

	   atomic { assert(saved && !running); scanning = true }
	   atomic { assert(saved && !running); scanning = false; suspends-- } /* grt_resume() */
	   if
	   :: held ->
	      atomic { !locked -> queued = queued || held; held = false }
	   :: else
	   fi
	:: break /* If it never ended, it would hide a thread that waits for ever. */
	od
}

active [OBSERVERS] proctype observer()
{
	byte now, before, least;
	short total;

	do
	:: observe()
	:: break
	od
}
