/*
 * The housekeeping thread starts and retires spares, cleans idle stacks, and ends the waits in
 * accounts that were stopped. The monitor cannot: pthread_create() takes locks that a preempted
 * thread may hold. While this thread waits for such a lock, the monitor still gives the holder its
 * turn.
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
			break;

		/* After a failure, the next call or sweep tries again. */
		while (rt_spares_are_low() && !rt_worker_start())
			continue;

		if (grunning_difference(grt_now(), swept_at) >= SWEEP_PERIOD) {
			sweep_stacks();
			rt_workers_retire();
			swept_at = grt_now();
		}

		int64_t pause = rt_wake_stopped();

		futex_wait(&rt_housekeeping_due, 0,
			   min64(pause, SWEEP_PERIOD - grunning_difference(grt_now(), swept_at)));
	}
	grunning_sched_watch(NULL);
	return NULL;
}

int rt_housekeeping_start(void)
{
	stop_requested = false;
	grunning_sched_watch(rt_housekeeping_wake);

	int error = pthread_create(&pthread, NULL, housekeeping_main, NULL);

	if (error)
		grunning_sched_watch(NULL);
	return -error;
}

void rt_housekeeping_stop(void)
{
	store_ordered(stop_requested, true);
	rt_housekeeping_wake();
	pthread_join(pthread, NULL);
}
