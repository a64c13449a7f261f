/*
 * One task's CPU time on one worker, with store buffers. This follows self.c, switch.c, worker.c
 * and observe.c in libgrunning/ledger/, a load or store to a step. The owner reads its clock and
 * switches; a signal handler interrupts any step, to read, or to switch if it may; the OS takes the
 * CPU at any time; and an observer reads from another CPU.
 *
 * Checked: the task's clock never goes back, for the owner and its handler together or for the
 * observer; it never passes the kernel's; the observer sees what the owner has told it; and the
 * states add up. ./check bounds TICKS, the owner's CALLS, the SIGNALS and the OBSERVATIONS.
 * The CPU's counter moves while a signal is delivered. A COARSE clock need not, and has no quick read.
 */
#define SEQ 0	  /* the task's and the worker's are one here */
#define WAITING 1 /* its state; all but RUNNING are one */
#define LASTSCHED 2
#define RUNNING_TICKS 3
#define OTHER_TICKS 4
#define OFF_CPU 5
#define SETTLED 6
#define LAST 7 /* cpu.last and cpu.offset */
#define OFFSET 8
#define TOLD 9 /* not in the C code: the owner's latest reading, as it would tell another thread */
#define WORDS 10

#include "tso.pml"

#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define MIN(a, b) ((a) < (b) -> (a) : (b))
#define CPU_AT(when) (LOAD(RUNNING_TICKS) + when - LOAD(LASTSCHED) - LOAD(OFF_CPU))
#define KERNEL (clock - stolen)

byte clock, stolen;
bool switched_out; /* the word in the perf page has changed */

bool is_current = true; /* worker->task */
bool in_handler, is_switching;
byte own_latest; /* not in the C code */

/* Time passes only when somebody looks, which hides no behaviour and saves many states. */
inline pass_time() {
	if
	:: clock < TICKS -> clock++
	:: clock < TICKS -> clock++; stolen++; switched_out = true
	:: true
	fi
}

#ifdef IGNORED_WRITE
#define IS_WRITING false
#else
#define IS_WRITING (LOAD(SEQ) & 1)
#endif

#define bump(word, amount) store(word, LOAD(word) + (amount))

/* gr_worker_settle(), in a write. It leaves its reading in `now`. */
inline settle() {
	switched_out = false;
	atomic { pass_time(); total = KERNEL }
	atomic {
		pass_time();
		now = clock;
		total = now - LOAD(OFFSET) - MAX(total, LOAD(LAST) - LOAD(OFFSET));
		total = MAX(total, 0)
	}
	if
	:: is_current ->
#ifndef NO_SETTLED
	   store(SETTLED, CPU_AT(now) - total);
#endif
	   bump(OFF_CPU, total)
	:: else
	fi;
	bump(OFFSET, total);
	atomic { store(LAST, now); total = 0 }
}

inline switch_task(ticks) {
	bump(SEQ, 1);
	atomic { pass_time(); now = clock }
	if
	:: switched_out -> settle()
	:: else -> store(LAST, now)
	fi;
	bump(ticks, now - LOAD(LASTSCHED));
	atomic { store(LASTSCHED, now); now = 0 }
	store(WAITING, is_current);
	is_current = !is_current;
	atomic {
		bump(SEQ, 1);
		assert(LOAD(RUNNING_TICKS) + LOAD(OTHER_TICKS) == LOAD(LASTSCHED))
	}
}

inline switch_out_and_in() {
	switch_task(RUNNING_TICKS);
	switch_task(OTHER_TICKS)
}

#ifdef NO_OWN_SEQUENCE
#define IS_SAME_SEQ(seen) true
#else
#define IS_SAME_SEQ(seen) (LOAD(SEQ) == seen)
#endif

inline read_slowly() {
	if
	:: IS_WRITING
	:: else ->
	   is_switching = is_switching || !in_handler; /* busy_begin() */
	   bump(SEQ, 1);
	   settle();
	   bump(SEQ, 1);
	   is_switching = is_switching && in_handler
	fi;
	do
	:: last = LOAD(LAST);
	   now = LOAD(SEQ);
	   if
	   :: IS_WRITING -> /* task_clocks(); only a handler gets here, and nothing interrupts it */
	      total = MAX(last - LOAD(OTHER_TICKS) - LOAD(OFF_CPU), LOAD(SETTLED))
	   :: else ->
	      total = last - LOAD(LASTSCHED);
	      total = total + LOAD(RUNNING_TICKS) - LOAD(OFF_CPU)
	   fi;
	   if
	   :: LOAD(LAST) == last && IS_SAME_SEQ(now) -> break
	   :: else
	   fi
	od
}

#ifdef NO_EXCHANGE
#define IS_UNDISTURBED true
#else
#define IS_UNDISTURBED (LOAD(LAST) == last)
#endif

/* grunning_cpu_time(). Its exchange is one instruction, but not a locked one. */
inline read_own_time() {
	atomic { least = own_latest; last = LOAD(LAST) }
	atomic { pass_time(); now = clock }
	if
	:: COARSE || switched_out || IS_WRITING -> read_slowly()
	:: else ->
	   total = now - LOAD(LASTSCHED);
	   total = total + LOAD(RUNNING_TICKS) - LOAD(OFF_CPU);
	   if
	   :: atomic { IS_UNDISTURBED && HAS_ROOM -> store(LAST, now) }
	   :: !IS_UNDISTURBED -> read_slowly()
	   fi
	fi;
	atomic {
		assert(total >= least && total <= KERNEL);
		own_latest = MAX(own_latest, total);
		now = 0; last = 0; least = 0; total = 0
	}
	store(TOLD, own_latest)
}

active proctype owner() provided (!in_handler)
{
	byte cpu = 0, calls = CALLS, now, last, least;
	short total;

	do
	:: atomic { calls -> calls-- } read_own_time()
	:: atomic { calls -> calls--; is_switching = true } switch_out_and_in(); is_switching = false
	:: break
	od
}

active proctype handler()
{
	byte cpu = 0, signals = SIGNALS, now, last, least;
	short total;

end:	do
	:: atomic {
		signals && is_current && (COARSE || clock < TICKS) ->
		signals--;
		clock = clock + !COARSE;
		in_handler = true
	   }
	   if
	   :: read_own_time()
	   :: !is_switching -> switch_out_and_in()
	   fi;
	   in_handler = false
	od
}

/* grunning_task_cpu_time(). With one observer, its mark is its own. */
active proctype observer()
{
	byte cpu = 1, observations = OBSERVATIONS, seen, least, mark, horizon;
	short total;

end:	do
	:: atomic { observations -> observations--; least = MAX(mark, memory[TOLD]) }
	   seen = memory[SEQ];
	   total = memory[RUNNING_TICKS];
	   total = total - memory[OFF_CPU];
	   if
	   :: !memory[WAITING] -> /* gr_worker_cpu_horizon() */
	      horizon = memory[OFFSET];
	      atomic { pass_time(); horizon = MIN(horizon + KERNEL, clock) }
	      horizon = MAX(horizon, memory[LAST]);
	      atomic { total = total + MAX(horizon - memory[LASTSCHED], 0); horizon = 0 }
	   :: else
	   fi;
#ifndef NO_SEQUENCE
	   if /* seq_read_overtaken() */
	   :: memory[SEQ] == seen && !(seen & 1)
	   :: memory[SEQ] > (seen | 1) ->
	      total = memory[RUNNING_TICKS];
	      total = total - memory[OFF_CPU]
	   fi;
#endif
	   atomic {
		total = MAX(total, memory[SETTLED]);
#ifndef NO_MARK
		total = MAX(total, mark);
#endif
		assert(total >= least && total <= KERNEL);
		mark = total;
		seen = 0; least = 0; total = 0
	   }
	od
}
