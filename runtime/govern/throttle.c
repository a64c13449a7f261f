/*
 * Threads whose account has outrun its rate wait here, and the monitor lets them go.
 *
 * Others must not be stuck behind a lock that one of them holds. So a thread is not held while
 * somebody waits for it to move a grt_mutex on. Of other locks we know only that a bound thread may
 * hold one, so all bound threads get another slice whenever a worker is blocked on a futex. Either
 * way the time is charged, and the account waits so much longer.
 *
 * An account must not escape by fighting over locks of its own. So a thread is held before it takes
 * its first grt_mutex, and a blocked worker counts only if its own thread is within its rate.
 */
#include "runtime/govern/govern.h"

#include "runtime/preempt/locks.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/queue.h"

#define REVIEW_MAX 1024 /* threads in a tick */

static spinlock lock;	    /* comes after a processor's */
static struct list held[2]; /* by whether they are bound */
static unsigned counts[2];

bool rt_is_over_rate(const grt_thread *thread)
{
	if (!load(rt_state.budgeted) || load(thread->awaited))
		return false;

	/* The monitor's pointer may be stale, and a departed thread's room may be zeros. */
	const grunning_task *task = load(thread->task);

	return task && grunning_task_budget(task) > 0;
}

void rt_throttle_before_locking(void)
{
	grt_thread *self = this_thread();

	if (self && !self->mutexes && rt_is_over_rate(self))
		grt_yield();
}

static void hold(grt_thread *thread, bool bound)
{
	spin_lock(&lock);
	list_append(&held[bound], &thread->link);
	bump(counts[bound], 1);
	spin_unlock(&lock);
}

void rt_throttle(struct proc *proc, grt_thread *thread)
{
	thread->throttled_on = proc;
	grunning_task_wait(thread->task, GRUNNING_WAIT_THROTTLED);
	hold(thread, thread->bound);
}

bool rt_any_throttled(void)
{
	return load(counts[false]) || load(counts[true]);
}

/* It may have held itself, and be switching out yet. Its processor's lock waits for that. */
static void let_go(grt_thread *thread, bool pardon)
{
	struct proc *proc = thread->throttled_on;

	proc_lock(proc);
	thread->throttled_on = NULL;
	thread->admitted = pardon;
	grunning_task_ready(thread->task);
	queue_push(proc, thread, pardon ? LANE_URGENT : LANE_FIFO);
	unlock_and_notify(proc);
}

static void review(bool bound, bool pardon)
{
	for (int64_t left = min64(load(counts[bound]), REVIEW_MAX); left; left--) {
		spin_lock(&lock);

		grt_thread *thread = queued_thread(list_pop(&held[bound]));

		bump(counts[bound], -1);
		spin_unlock(&lock);
		if (!rt_is_over_rate(thread))
			let_go(thread, load(thread->awaited));
		else if (pardon)
			let_go(thread, true);
		else
			hold(thread, bound);
	}
}

void rt_throttle_review(void)
{
	review(false, false);
	review(true, load(counts[true]) && rt_any_worker_awaits_a_lock());
}
