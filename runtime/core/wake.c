/* Waking kernel threads: an idle processor's worker, the monitor and the housekeeping thread. */
#include "runtime/core/wake.h"

#include "base/futex.h"
#include "runtime/core/hooks.h"

uint32_t rt_monitor_phase;
uint32_t rt_housekeeping_due;

void rt_monitor_wake(void)
{
	uint32_t phase = exchange(rt_monitor_phase, MONITOR_AWAKE);

	if (phase == MONITOR_POLLING)
		rt_hooks.io_interrupt_monitor();
	else if (phase != MONITOR_AWAKE)
		futex_wake(&rt_monitor_phase);
}

void rt_worker_wake(struct rt_worker *worker)
{
	store_release(worker->granted, 1);
	futex_wake(&worker->granted);
}

void rt_housekeeping_wake(void)
{
	if (!exchange(rt_housekeeping_due, 1))
		futex_wake(&rt_housekeeping_due);
}

void rt_count_awake(void)
{
	add_fetch(rt_state.idle, -1);
	if (load_ordered(rt_monitor_phase) == MONITOR_IDLE)
		rt_monitor_wake();
}

bool rt_processor_wake(struct processor *proc, enum idle_state as)
{
	uint32_t state = load(proc->idle_state);

	do {
		if (state < ASLEEP)
			return false;
	} while (!compare_exchange(proc->idle_state, &state, as));
	if (state == POLLING)
		rt_hooks.io_interrupt();
	else
		futex_wake(&proc->idle_state);
	rt_count_awake();
	return true;
}

void rt_wake_searcher(void)
{
	if (!compare_exchange(rt_state.searching, &(uint32_t){ 0 }, 1))
		return;
	/* The polling processor comes last, so that it goes on polling. */
	for (uint32_t state = ASLEEP; state <= POLLING; state++)
		for_each_processor(proc)
			if (load(proc->idle_state) == state && rt_processor_wake(proc, SEARCHING))
				return;
	add_fetch(rt_state.searching, -1);
}
