/*
 * A waiting thread can be woken by a running thread, a timer, I/O or a plain pthread. If there is
 * none of these, twice in a row and with no processor woken in between, it never will be.
 */
#include "runtime/scan/scan.h"

#include "base/proc.h"
#include "runtime/core/lock.h"
#include "runtime/policy/policy.h"

#include <grunning/debug.h>

#define THREADS_SHOWN 100

static bool plain_pthreads_exist(void)
{
	long ours = load(rt_state.counts.kernel_threads) + 2 /* monitor and housekeeping */ +
		    (rt_state.opts.on_stall != NULL) + grunning_listener_threads();
	struct proc_stat stat;

	return !(rt_state.opts.flags & GRT_NO_FOREIGN_WAKERS) &&
	       (!proc_read_stat(0, 0, &stat) || stat.threads != ours);
}

static int awaits_io(grunning_task *task, UNUSED void *arg)
{
	grt_thread *thread = thread_of(task);

	return thread && load(thread->awaits_io);
}

/* 0 if anything could still wake a thread. Otherwise a number that changes with any activity. */
static uint64_t idle_generation(void)
{
	uint64_t idle_count = 0;

	if (load(rt_state.world_stopped) && !load(rt_state.world_stopper))
		return 0;
	if (rt_policy_may_wake())
		return 0;
	for_each_worker(worker)
		if (load(worker->thread) && !load(worker->stopped))
			return 0;
	for_each_processor(proc) {
		processor_lock(proc);
		bool still = load(proc->idle_state) >= ASLEEP && !proc->timers;

		idle_count += proc->idle_count;
		processor_unlock(proc);
		if (!still)
			return 0;
	}
	return plain_pthreads_exist() || grunning_task_foreach(awaits_io, NULL) ? 0 : idle_count;
}

void rt_check_for_deadlock(void)
{
	static uint64_t last;
	uint64_t now = idle_generation();

	if (now && now == last && rt_threads_alive()) {
		/* A dump needs the world's lock, and malloc's. A stopped thread may hold either. */
		bool can_dump = !load(rt_state.world_stopped);

		for_each_worker(worker)
			can_dump &= !load(worker->stopped) && !load(worker->preempted);
		if (can_dump)
			rt_dump(STDERR_FILENO, THREADS_SHOWN);
		misuse("deadlock: all threads are blocked for ever");
	}
	last = now;
}
