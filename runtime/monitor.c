/* The monitor's tick: what it looks at, and how long it sleeps. It never allocates. */
#include "runtime/background.h"

#include "base/futex.h"
#include "runtime/core/queue.h"
#include "runtime/core/wake.h"
#include "runtime/io/poller.h"
#include "runtime/policy/policy.h"
#include "runtime/preempt/preempt.h"
#include "runtime/scan/scan.h"

#define TICK MILLISECOND
#define AFTER_PREEMPTION (50 * MICROSECOND)
#define IDLE_SLEEP_MIN (50 * MILLISECOND)
#define IDLE_SLEEP_MAX SECOND

/*
 * Stealing helps only a processor with an empty queue. Without this, seven busy threads could share
 * one processor for ever while an eighth had the other. A difference of one also moves a thread, so
 * that the extra load rotates.
 */
static void balance(void)
{
	struct processor *longest = rt_processors, *shortest = rt_processors;
	unsigned most = 0, least = UINT_MAX;

	for_each_processor(proc) {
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
		rt_processor_wake(shortest, AWAKE);
}

/* Sleeps for long if every processor does. Each side stores and then loads, so none is missed. */
static bool sleep_if_idle(int64_t nanos)
{
	store_ordered(rt_monitor_phase, MONITOR_IDLE);
	if (load_ordered(rt_state.idle) != rt_state.processors || rt_any_throttled())
		return false;
	if (rt_threads_alive())
		futex_wait(&rt_monitor_phase, MONITOR_IDLE, nanos);
	return true;
}

void rt_monitor(void)
{
	int64_t tick = min64(TICK, rt_state.opts.quantum_ns / 2);
	int64_t pause = tick, idle_sleep = 0, balanced_at = grt_now();
	uint64_t parks = 0;

	while (rt_threads_alive()) {
		int64_t now = grt_now();
		int64_t wanted = min64(tick, 2 * pause);

		/* The next thread may block at once, on a lock that the preempted one holds. */
		if (parks != load(rt_state.counts.parks)) {
			parks = load(rt_state.counts.parks);
			wanted = min64(wanted, AFTER_PREEMPTION);
		}

		rt_poller_poll_if_neglected();
		for_each_processor(proc)
			wanted = min64(wanted, rt_retake(proc, now));
		rt_policy_update(rt_any_worker_awaits_a_lock);
		pause = wanted;
		if (grunning_difference(now, balanced_at) >= 2 * rt_state.opts.quantum_ns) {
			if (!load(rt_state.idle) && !load(rt_state.world_stopped))
				balance();
			balanced_at = now;
		}

		if (!sleep_if_idle(idle_sleep ? idle_sleep : IDLE_SLEEP_MIN)) {
			idle_sleep = 0;
			if (compare_exchange(rt_monitor_phase, &(uint32_t){ MONITOR_IDLE },
					     MONITOR_TICKING))
				futex_wait(&rt_monitor_phase, MONITOR_TICKING, pause);
		} else if (load(rt_monitor_phase) ==
			   MONITOR_IDLE) { /* Nothing at all has happened. */
			if (!rt_state.budgeted ||
			    idle_sleep == IDLE_SLEEP_MAX) /* Housekeeping has run by now. */
				rt_check_for_deadlock();
			idle_sleep =
				min64(2 * max64(idle_sleep, IDLE_SLEEP_MIN / 2), IDLE_SLEEP_MAX);
		}
		store(rt_monitor_phase, MONITOR_AWAKE);
	}
}
