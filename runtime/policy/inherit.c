/*
 * A thread that is over its share or rate must not hold others up through a lock. So the holder of
 * one waits for a processor as its best waiter would. The time is still charged to the holder,
 * whose account then waits that much longer. A waiter of the holder's own account has nothing to
 * give.
 */
#include "runtime/policy/policy.h"

#include "runtime/core/queue.h"
#include "runtime/core/wake.h"

#define CHAIN_MAX 8

bool rt_inherit_quietly(grt_thread *holder, const grt_thread *waiter)
{
	store(holder->inherits, true);
	return grunning_sched_inherit(task_of(holder), waiter ? task_of(waiter) : NULL);
}

/*
 * We record the inheritance and then read `queued_on`. Whoever queues a holder does it the other
 * way round, with a fence in between, so one of us puts it in the right place.
 */
static void requeue(grt_thread *holder)
{
	(void)add_fetch(holder->suspends, 0);

	struct processor *proc = load_ordered(holder->queued_on);

	if (!proc)
		return;
	processor_lock(proc);
	if (load(holder->queued_on) == proc && proc->picked != holder) {
		queue_remove(proc, holder);
		queue_push(proc, holder, LANE_WOKEN);
	}
	unlock_and_notify(proc);
}

void rt_inherit(grt_thread *holder, const grt_thread *waiter)
{
	for (int i = 0; i < CHAIN_MAX && is_thread(holder) && holder != waiter; i++) {
		if (rt_inherit_quietly(holder, waiter))
			requeue(holder);
		holder = load(holder->awaited_holder);
	}
}

/* Or an account could hold a lock that others want, and so run, all the time. */
void rt_throttle_before_locking(grt_thread *self)
{
	if (self->mutexes || !grunning_sched_delay(task_of(self)))
		return;
	store(self->flags.must_ask, true);
	grt_yield();
}
