/*
 * The housekeeping thread starts spares, cleans idle stacks, and cancels waits in accounts that are
 * over their limit. The monitor cannot: pthread_create() takes locks that a preempted thread may
 * hold. While this thread waits for such a lock, the monitor still gives the holder its turn.
 */
#include "runtime/background.h"

#include "base/futex.h"
#include "runtime/core/lock.h"
#include "runtime/core/wake.h"
#include "runtime/core/worker.h"
#include "runtime/policy/policy.h"

/* A free stack loses its pages after one to two of these. */
#define SWEEP_PERIOD (500 * MILLISECOND)

static pthread_t pthread;
static bool stop_requested;

static void sweep_stacks(void)
{
	for_each_processor(proc) {
		processor_lock(proc);
		for (int size_class = 0; size_class < STACK_CLASSES; size_class++)
			rt_stack_spill(&proc->stacks.free[size_class], 0);
		processor_unlock(proc);
	}
	rt_stacks_age();
}

static void *housekeeping_main(UNUSED void *arg)
{
	int64_t swept_at = grt_now();

	pthread_setname_np(pthread_self(), "grt-keeper");
	for (;;) {
		store_ordered(rt_housekeeping_due, 0);
		if (load_ordered(stop_requested))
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
		futex_wait(&rt_housekeeping_due, 0,
			   SWEEP_PERIOD - grunning_difference(grt_now(), swept_at));
	}
}

int rt_housekeeping_start(void)
{
	stop_requested = false;
	return -pthread_create(&pthread, NULL, housekeeping_main, NULL);
}

void rt_housekeeping_stop(void)
{
	store_ordered(stop_requested, true);
	rt_housekeeping_wake();
	pthread_join(pthread, NULL);
}
