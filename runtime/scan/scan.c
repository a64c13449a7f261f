/*
 * Suspending one thread, and stopping the world. The scanner never writes a ledger.
 *
 * 1. The scanner takes the scan lock, so that two threads cannot stop each other.
 * 2. It raises the thread's `suspends`, or sets `world_stopped`.
 * 3. It takes and drops every processor's lock. Threads are picked under those, so from now on the
 *    thread is not started again. If it is not running, it has stopped.
 * 4. If it runs, the scanner sets its worker's flag, and it may stop itself at a checkpoint.
 * 5. Otherwise a signal stops it (preempt/stop.c). The handler records the transition, as the
 *    thread's owner, and waits. The worker keeps its processor, unless the monitor needs that.
 * 6. The scanner takes and drops the locks again. A thread that has just left its worker held one
 *    until its context was saved.
 */
#include "runtime/scan/scan.h"

#include "libgrunning/seam.h"
#include "runtime/core/queue.h"
#include "runtime/core/wake.h"
#include "runtime/preempt/preempt.h"

#define SPINS_BEFORE_SIGNAL 100 /* some microseconds */
#define RESEND_EVERY 150	/* spins; the handler does nothing inside the runtime */

static spinlock scan_lock;
static pthread_t world_pthread; /* that stopped the world, if no green thread did */

/* Waits outside the runtime, where the scanner that has the lock can stop us. */
static struct rt_worker *begin_scan(bool needs_world)
{
	for (unsigned attempt = 0;; attempt++) {
		struct rt_worker *worker = runtime_enter();

		if (spin_trylock(&scan_lock)) {
			if (!needs_world || !load(rt_state.world_stopped))
				return worker;
			spin_unlock(&scan_lock);
		}
		runtime_leave();
		back_off(attempt);
	}
}

static void end_scan(void)
{
	spin_unlock(&scan_lock);
	runtime_leave();
}

static bool runs_on(const grt_thread *thread, const struct rt_worker *worker)
{
	return load_acquire(worker->thread) == thread && load_ordered(worker->stopped) != thread;
}

/* Steps 4 and 5. */
static void wait_until_stopped(const grt_thread *thread, struct rt_worker *worker)
{
	for (unsigned attempt = 0; runs_on(thread, worker); attempt++) {
		store(worker->preempt, true);
		if (attempt == SPINS_BEFORE_SIGNAL || attempt > SPINS_BEFORE_SIGNAL + RESEND_EVERY)
			rt_signal_send(worker);
		back_off(attempt);
	}
}

EXPORT int grt_suspend(grt_thread *thread)
{
	if (!is_thread(thread))
		return -EINVAL;
	if (thread == this_thread())
		return -EDEADLK;

	begin_scan(false);
	add_fetch(thread->suspends, 1);
	rt_sync_processors(false);

	struct rt_worker *worker = worker_running(thread);

	if (worker && injected(FAULT_SCANNER_WRITES)) {
		gr_seam_add_slice(task_of(thread));
		gr_seam_restart_slice(task_of(thread));
	}
	if (worker)
		wait_until_stopped(thread, worker);
	rt_sync_processors(false);
	end_scan();
	return 0;
}

/* See hold_if_suspended(). The thread's turn had come, so it does not queue for another. */
static void requeue_if_held(grt_thread *thread)
{
	struct processor *proc = load_ordered(thread->suspended_on);

	if (!proc)
		return;
	processor_lock(proc);
	if (load(thread->suspended_on) == proc && !load_acquire(thread->suspends)) {
		store(thread->suspended_on, NULL);
		queue_ready(proc, thread, LANE_WOKEN);
	}
	unlock_and_notify(proc);
}

EXPORT int grt_resume(grt_thread *thread)
{
	if (!is_thread(thread))
		return -EINVAL;

	uint32_t suspends = load(thread->suspends);

	runtime_enter();
	while (suspends && !compare_exchange(thread->suspends, &suspends, suspends - 1))
		continue;
	if (suspends == 1) {
		requeue_if_held(thread);
		rt_release_stopped();
	}
	runtime_leave();
	return suspends ? 0 : -EINVAL;
}

bool rt_caller_stopped_world(void)
{
	grt_thread *self = this_thread();

	return load_acquire(rt_state.world_stopped) && load(rt_state.world_stopper) == self &&
	       (self || pthread_equal(load(world_pthread), pthread_self()));
}

EXPORT int grt_stop_world(void)
{
	if (!load_acquire(rt_state.open))
		return -ESRCH;
	if (rt_caller_stopped_world())
		return -EDEADLK;

	struct rt_worker *self = begin_scan(true);

	store(world_pthread, pthread_self());
	store(rt_state.world_stopper, self ? self->thread : NULL);
	store_ordered(rt_state.world_stopped, true);
	rt_sync_processors(true);
	for_each_worker(worker)
		if (worker != self && load(worker->thread))
			store(worker->preempt, true);
	for_each_worker(worker) {
		grt_thread *thread = load(worker->thread);

		if (worker != self && thread)
			wait_until_stopped(thread, worker);
	}
	rt_sync_processors(false);
	end_scan();
	return 0;
}

EXPORT int grt_start_world(void)
{
	if (!rt_caller_stopped_world())
		return -EPERM;
	begin_scan(false);
	store_ordered(rt_state.world_stopped, false);
	store(rt_state.world_stopper, NULL);
	end_scan();

	runtime_enter();
	rt_release_stopped();
	for_each_processor(proc) {
		processor_lock(proc);
		if (rt_queue_has_work(proc))
			unlock_and_notify(proc);
		else
			processor_unlock(proc);
	}
	runtime_leave();
	return 0;
}
