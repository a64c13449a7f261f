/*
 * The keeper starts spares and cleans idle stacks. pthread_create() takes locks that a parked
 * thread may hold. If the keeper waits for one, the monitor still rotates the parked threads, and
 * it gets it.
 */
#include "runtime/keeper.h"

#include "runtime/futex.h"
#include "runtime/govern/govern.h"
#include "runtime/sched/lock.h"
#include "runtime/sched/worker.h"

/* A free stack loses its pages after one to two of these. */
#define SWEEP_PERIOD (500 * MILLISECOND)

static pthread_t pthread;
static uint32_t called;
static bool dismissed;

void rt_keeper_wake(void)
{
	if (!exchange(called, 1))
		futex_wake(&called);
}

static void sweep_stacks(void)
{
	for_each_proc(proc) {
		proc_lock(proc);
		for (int size_class = 0; size_class < STACK_CLASSES; size_class++)
			rt_stack_spill(&proc->stacks.free[size_class], 0);
		proc_unlock(proc);
	}
	rt_stacks_age();
}

static void *keeper_main(UNUSED void *arg)
{
	int64_t swept_at = grt_now();

	pthread_setname_np(pthread_self(), "grt-keeper");
	for (;;) {
		store_ordered(called, 0);
		if (load_ordered(dismissed))
			return NULL;

		/* After a failure, the next call or sweep tries again. */
		while (rt_spares_are_low() && !rt_worker_start())
			continue;

		bool sweep = grunning_difference(grt_now(), swept_at) >= SWEEP_PERIOD;

		rt_cancel_exhausted(sweep);
		if (sweep) {
			sweep_stacks();
			swept_at = grt_now();
		}
		futex_wait(&called, 0, SWEEP_PERIOD - grunning_difference(grt_now(), swept_at));
	}
}

int rt_keeper_start(void)
{
	dismissed = false;
	return -pthread_create(&pthread, NULL, keeper_main, NULL);
}

void rt_keeper_stop(void)
{
	store_ordered(dismissed, true);
	rt_keeper_wake();
	pthread_join(pthread, NULL);
}
