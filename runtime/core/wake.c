/* Waking kernel threads: an idle processor's worker, the monitor and the housekeeping thread. */
#include "runtime/core/wake.h"

#include "base/futex.h"
#include "base/wakeup.h"
#include "runtime/core/hooks.h"

#define YIELDS_MAX 4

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

/*
 * The kernel does not know that our CPU is about to be free. It would often queue the successor
 * behind another worker, and take milliseconds to repair that. So we leave it no other CPU.
 */
void rt_worker_wake_successor(struct rt_worker *worker)
{
	cpu_set_t cpus;

	store(worker->is_being_woken, true);

	bool is_narrowed = narrow_affinity(worker->tid, sched_getcpu(), &cpus);

	rt_worker_wake(worker);
	if (is_narrowed)
		restore_affinity(worker->tid, &cpus);
	store_release(worker->is_being_woken, false);
}

/*
 * A successor lets its waker finish. No thread may see the narrowed mask; and beside a waker that
 * is left queued just short of its sleep, the monitor's wake-ups do not preempt.
 */
void rt_worker_sleep(struct rt_worker *self)
{
	while (!load_acquire(self->granted))
		futex_wait(&self->granted, 0, GRT_FOREVER);
	for (int i = 0; load_acquire(self->is_being_woken); i++)
		if (i < YIELDS_MAX)
			sched_yield();
		else
			raw_sleep(20 * MICROSECOND);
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
	rt_count_awake(); /* First, since its worker may take our CPU, and look for idle ones. */
	if (state == POLLING)
		rt_hooks.io_interrupt();
	else
		futex_wake(&proc->idle_state);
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
