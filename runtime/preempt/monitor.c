/* The monitor's tick: what it looks at, and how long it sleeps. It never allocates. */
#include "runtime/preempt/monitor.h"

#include "runtime/futex.h"
#include "runtime/govern/govern.h"
#include "runtime/io/poller.h"
#include "runtime/preempt/retake.h"
#include "runtime/scan/deadlock.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/queue.h"
#include "runtime/thread.h"

#define TICK MILLISECOND
#define AFTER_PARK (50 * MICROSECOND)
#define DOZE_MIN (50 * MILLISECOND)
#define DOZE_MAX SECOND

enum {
	WORKING,
	TICKING,
	DOZING
};

static uint32_t phase; /* a futex */

void rt_monitor_wake(void)
{
	if (exchange(phase, WORKING) != WORKING)
		futex_wake(&phase);
}

void rt_monitor_resume(void)
{
	if (load_ordered(phase) == DOZING)
		rt_monitor_wake();
}

/*
 * Stealing helps only a processor that has nothing at all. Without this, seven hogs could share one
 * processor for ever while the eighth had the other. A difference of one moves too, and so rotates.
 */
static void balance(void)
{
	struct proc *longest = rt_procs, *shortest = rt_procs;
	unsigned most = 0, least = UINT_MAX;

	for_each_proc(proc) {
		unsigned length = load(proc->length);

		if (length > most) {
			most = length;
			longest = proc;
		}
		if (length < least) {
			least = length;
			shortest = proc;
		}
	}
	if (most > least && rt_queue_move(longest, shortest, (most - least + 1) / 2))
		rt_proc_wake(shortest, AWAKE);
}

/* Sleeps for long if every processor does. Each side stores and then loads, so none is missed. */
static bool doze(int64_t nanos)
{
	store_ordered(phase, DOZING);
	if (load_ordered(rt_state.idle) != rt_state.procs || rt_any_throttled())
		return false;
	if (rt_threads_alive())
		futex_wait(&phase, DOZING, nanos);
	return true;
}

void rt_monitor(void)
{
	int64_t tick = min64(TICK, rt_state.opts.quantum_ns / 2);
	int64_t pause = tick, dozed = 0, balanced_at = grt_now();
	uint64_t parks = 0;

	while (rt_threads_alive()) {
		int64_t now = grt_now();
		int64_t wanted = min64(tick, 2 * pause);

		/* The thread after a parked one may block at once, on a lock that it holds. */
		if (parks != load(rt_state.counts.parks)) {
			parks = load(rt_state.counts.parks);
			wanted = min64(wanted, AFTER_PARK);
		}

		rt_poller_poll_if_neglected();
		for_each_proc(proc)
			wanted = min64(wanted, rt_oversee(proc, now));
		rt_govern();
		pause = wanted;
		if (grunning_difference(now, balanced_at) >= 2 * rt_state.opts.quantum_ns) {
			if (!load(rt_state.idle) && !load(rt_state.world_stopped))
				balance();
			balanced_at = now;
		}

		if (!doze(dozed ? dozed : DOZE_MIN)) {
			dozed = 0;
			if (compare_exchange(phase, &(uint32_t){ DOZING }, TICKING))
				futex_wait(&phase, TICKING, pause);
		} else if (load(phase) == DOZING) { /* Nothing at all has happened. */
			if (!rt_state.budgeted || dozed == DOZE_MAX) /* The keeper has swept. */
				rt_check_for_deadlock();
			dozed = min64(2 * max64(dozed, DOZE_MIN / 2), DOZE_MAX);
		}
		store(phase, WORKING);
	}
}
