/*
 * Suspending one thread, and stopping the world. The scanner never writes a ledger.
 *
 * 1. The scanner takes the scan lock, so that two threads cannot stop each other.
 * 2. It raises the thread's scan word, or the world's flag.
 * 3. It passes through every processor's lock. Threads are picked under those, so from now on the
 *    thread is not started again. If it is not running, it has stopped.
 * 4. If it runs, the scanner raises its worker's flag, and it may stop itself at a checkpoint.
 * 5. Otherwise a signal stops it. The handler books the transition, as the thread's owner, and
 *    waits. The worker keeps its processor, unless the monitor needs that.
 * 6. The scanner passes through the locks again. A thread that has just left its worker held one
 *    until its context was saved.
 */
#include "runtime/scan/scan.h"

#include "libgrunning/seam.h"
#include "runtime/futex.h"
#include "runtime/preempt/signal.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/queue.h"

#define POLITE_ATTEMPTS 100 /* some microseconds */
#define RESEND_EVERY 150    /* spins; the handler does nothing inside the runtime */

static spinlock scan_lock;
static pthread_t world_pthread; /* that stopped the world, if no green thread did */
static uint32_t releases;	/* a futex: counts resumes and starts of the world */
static uint32_t standing;	/* workers that stand still in the handler */

static bool is_wanted(const grt_thread *thread)
{
	return load_ordered(thread->suspends) ||
	       (load_ordered(rt_state.world_stopped) && load(rt_state.world_stopper) != thread);
}

/* We clear `stopped` and look again; a new scanner raises its word and then reads `stopped`. */
static void stand_still(void *arg)
{
	struct worker *worker = arg;

	add_fetch(standing, 1);
	do {
		store_ordered(worker->stopped, worker->thread);
		for (uint32_t seen; seen = load_ordered(releases), is_wanted(worker->thread);)
			futex_wait(&releases, seen, GRT_FOREVER);
		store_ordered(worker->stopped, NULL);
	} while (is_wanted(worker->thread));
	add_fetch(standing, -1);
}

void rt_stop_if_scanned(struct worker *worker)
{
	grt_thread *self = worker->thread;

	if (!is_wanted(self))
		return;
	add_fetch(rt_state.counts.stops, 1);
	if (injected(FAULT_MISSED_SCAN))
		gr_seam_restart_slice(self->task);
	grunning_switch(NULL, GRUNNING_WAIT_SUSPENDED);
	grunning_worker_idle(true);
	rt_context_save(&self->sp, stand_still, worker);
	grunning_switch(self->task, GRUNNING_RUNNABLE);
	if (self->announced)
		grunning_syscall_begin();
}

static void release_standing(void)
{
	add_fetch(releases, 1);
	if (load_ordered(standing))
		futex_wake(&releases);
}

/* Waits outside the runtime, where the scanner that has the lock can stop us. */
static struct worker *begin_scan(bool needs_world)
{
	for (unsigned attempt = 0;; attempt++) {
		struct worker *worker = runtime_enter();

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

static bool runs_on(const grt_thread *thread, const struct worker *worker)
{
	return load_acquire(thread->worker) == worker && load_ordered(worker->stopped) != thread;
}

/* Steps 4 and 5. */
static void wait_until_stopped(const grt_thread *thread, struct worker *worker)
{
	for (unsigned attempt = 0; runs_on(thread, worker); attempt++) {
		store(worker->preempt, true);
		if (attempt == POLITE_ATTEMPTS || attempt > POLITE_ATTEMPTS + RESEND_EVERY)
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
	rt_pass_through_procs(false);

	struct worker *worker = load_acquire(thread->worker);

	if (worker && injected(FAULT_SCANNER_WRITES)) {
		gr_seam_add_slice(thread->task);
		gr_seam_restart_slice(thread->task);
	}
	if (worker)
		wait_until_stopped(thread, worker);
	rt_pass_through_procs(false);
	end_scan();
	return 0;
}

/* See set_aside(). The thread's turn had come, so it does not queue for another. */
static void release_if_held(grt_thread *thread)
{
	struct proc *proc = load_ordered(thread->held_on);

	if (!proc)
		return;
	proc_lock(proc);
	if (load(thread->held_on) == proc && !load_acquire(thread->suspends)) {
		store(thread->held_on, NULL);
		grunning_task_ready(thread->task);
		queue_push(proc, thread, LANE_URGENT);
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
		release_if_held(thread);
		release_standing();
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

	struct worker *self = begin_scan(true);

	store(world_pthread, pthread_self());
	store(rt_state.world_stopper, self ? self->thread : NULL);
	store_ordered(rt_state.world_stopped, true);
	rt_pass_through_procs(true);
	for_each_worker(worker)
		if (worker != self && load(worker->thread))
			store(worker->preempt, true);
	for_each_worker(worker) {
		grt_thread *thread = load(worker->thread);

		if (worker != self && thread)
			wait_until_stopped(thread, worker);
	}
	rt_pass_through_procs(false);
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
	release_standing();
	for_each_proc(proc) {
		proc_lock(proc);
		if (rt_queue_has_work(proc))
			unlock_and_notify(proc);
		else
			proc_unlock(proc);
	}
	runtime_leave();
	return 0;
}
