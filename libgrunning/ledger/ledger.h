/* The only place where a task changes state, and so the only place where its time is charged. */
#ifndef GRUNNING_LEDGER_H
#define GRUNNING_LEDGER_H

#include "base/fatal.h"
#include "base/seq.h"
#include "libgrunning/clock/cpu.h"

#include <grunning/debug.h>

/* Written by the task's owner alone, between seq_write_begin() and seq_write_end(). */
struct ledger {
	seq_t seq;
	uint32_t state;	       /* an enum grunning_state */
	ticks_t lastsched;     /* when it entered that state */
	ticks_t lastcpu;       /* on a kernel thread: that thread's CPU clock at `lastsched` */
	ticks_t cpu;	       /* burnt before `lastsched` */
	ticks_t longest_slice; /* of those that ended */
	uint64_t switches;
	union {
		/* Time before `lastsched`, by state. It adds up to `lastsched` less the birth. */
		ticks_t ticks_in[GRUNNING_STATES];
		/* The first of them. Kept in ticks; readers convert the sum, so nothing drifts. */
		ticks_t runningnanos;
	};
};

_Static_assert(GRUNNING_RUNNING == 0 && GRUNNING_SYSCALL == 1, "the states that burn CPU lead");
_Static_assert(offsetof(struct ledger, runningnanos) < CACHE_LINE, "a clock read takes one line");

/*
 * Called by the task's owner. One `now` closes the old state and opens the new one; its CPU part
 * matters only if one of them is on a CPU. Returns the time spent in the old state.
 *
 * The owner opens the write before it reads the clock. The other way round, an owner that the OS
 * stopped in between would let observers count milliseconds that it then records elsewhere.
 */
static ALWAYS_INLINE ticks_t ledger_move(struct ledger *ledger, unsigned from, unsigned to,
					 struct reading now)
{
	ticks_t spent = now.wall - ledger->lastsched;

	context(ledger->seq & 1);
	context(from == ledger->state && from != GRUNNING_DEAD);

	bump(ledger->ticks_in[from], spent);
	if (state_is_on_cpu(from)) {
		bump(ledger->cpu, now.cpu - ledger->lastcpu);
		if (unlikely(spent > ledger->longest_slice) && from == GRUNNING_RUNNING)
			store(ledger->longest_slice, spent);
	} else if (to == GRUNNING_RUNNING) {
		bump(ledger->switches, 1);
	}
	if (state_is_on_cpu(to))
		store(ledger->lastcpu, now.cpu);
	store(ledger->lastsched, now.wall);
	store(ledger->state, to);
	return spent;
}

#endif
