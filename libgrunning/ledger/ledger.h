/* A task's ledger. Every state change goes through ledger_advance(), which records the old state's
 * time. */
#ifndef GRUNNING_LEDGER_H
#define GRUNNING_LEDGER_H

#include "base/fatal.h"
#include "base/seq.h"
#include "libgrunning/clock/cpu.h"

#include <grunning/debug.h>

/*
 * Written by the task's owner alone, between seq_write_begin() and seq_write_end(). CPU time is the
 * time in the two states that have a kernel thread, less `off_cpu`; so a switch does not compute
 * it.
 */
struct ledger {
	ticks_t longest_slice; /* of the slices that ended */
	seq_t seq;
	uint32_t state;	   /* an enum grunning_state */
	ticks_t lastsched; /* when it entered that state */
	uint64_t switches;

	/*
	 * The cell of the task's worker in its account; NULL until it has run there, or if there is
	 * none. It is here to share a line with the rest of what a switch touches.
	 */
	struct cell *cell;
	union {
		/* Time before `lastsched`, by state. It adds up to `lastsched` less the birth. */
		ticks_t ticks_in[GRUNNING_STATES];
		/* The first of them. Kept in ticks; readers convert the sum, so nothing drifts. */
		ticks_t runningnanos;
	};

	/* These change only when the worker settles. */
	ticks_t off_cpu;	/* how long the task's kernel thread was off the CPU, in all */
	struct reading settled; /* running time and CPU time then, with the open slice */
};

_Static_assert(GRUNNING_RUNNING == 0 && GRUNNING_SYSCALL == 1, "the states that use CPU lead");

/*
 * Called by the task's owner. One `now` closes the old state and opens the new one.
 *
 * The owner opens the write before it reads the clock. The other way round, an owner that the OS
 * stopped in between would let observers count milliseconds that it then charges elsewhere.
 */
static ALWAYS_INLINE void ledger_advance(struct ledger *ledger, unsigned from, unsigned to,
					 ticks_t now, ticks_t spent)
{
	context((ledger->seq & 1) && spent == now - ledger->lastsched);
	context(from == ledger->state && from != GRUNNING_DEAD);

	bump(ledger->ticks_in[from], spent);
	if (from == GRUNNING_RUNNING && unlikely(spent > ledger->longest_slice))
		store(ledger->longest_slice, spent);
	if (!state_is_on_cpu(from) && to == GRUNNING_RUNNING)
		bump(ledger->switches, 1);
	store(ledger->lastsched, now);
	store_release(ledger->state, to);
}

/* The same, and returns the time spent in the old state. */
static ALWAYS_INLINE ticks_t ledger_move(struct ledger *ledger, unsigned from, unsigned to,
					 ticks_t now)
{
	ticks_t spent = now - ledger->lastsched;

	ledger_advance(ledger, from, to, now, spent);
	return spent;
}

/* CPU time as of `lastsched`, less any time off the CPU that has been found since. */
static ALWAYS_INLINE ticks_t ledger_closed_cpu(const struct ledger *ledger)
{
	ticks_t on_thread = load_acquire(ledger->ticks_in[GRUNNING_RUNNING]) +
			    load_acquire(ledger->ticks_in[GRUNNING_SYSCALL]);

	return on_thread - load_acquire(ledger->off_cpu);
}

/* For the owner of a task that is on its kernel thread. `settled` comes first, as a lower bound. */
static inline void ledger_settle(struct ledger *ledger, struct lapse lapse)
{
	ticks_t open = lapse.now - ledger->lastsched;

	context((ledger->seq & 1) && state_is_on_cpu(ledger->state));

	if (ledger->state == GRUNNING_RUNNING)
		store(ledger->settled.wall, ledger->runningnanos + open);
	store(ledger->settled.cpu, ledger_closed_cpu(ledger) + open - lapse.off_cpu);
	store_release(ledger->off_cpu, ledger->off_cpu + lapse.off_cpu);
}

#endif
