/*
 * Threads whose account is over its rate wait here until the monitor unthrottles them.
 *
 * A throttled thread must not block others through a lock. So a thread is exempt while somebody
 * waits for a grt_mutex that it holds or has been woken to take. Of other locks we know only that a
 * bound thread may hold one, so all bound threads get another slice whenever a worker is blocked on
 * a futex. Either way the time is charged, and the account waits that much longer.
 *
 * An account must not escape by contending on its own locks. So a thread is throttled before it
 * takes its first grt_mutex, and a blocked worker counts only if its own thread is within its rate.
 */
#include "runtime/policy/policy.h"

#include "runtime/core/queue.h"
#include "runtime/core/wake.h"

#define REVIEW_MAX 1024 /* threads in a tick */

static spinlock lock;		 /* comes after a processor's */
static struct list throttled[2]; /* by whether they are bound */
static unsigned counts[2];

bool rt_is_over_rate(const grt_thread *thread)
{
	if (!load(rt_state.budgeted) || load(thread->awaited))
		return false;

	/* The monitor's pointer may be stale, and a freed thread's memory may be zeros. */
	const grunning_task *task = load(thread->task);

	return task && grunning_task_budget(task) > 0;
}

void rt_throttle_before_locking(void)
{
	grt_thread *self = this_thread();

	if (self && !self->mutexes && rt_is_over_rate(self))
		grt_yield();
}

static void enqueue(grt_thread *thread, bool bound)
{
	spin_lock(&lock);
	list_append(&throttled[bound], &thread->link);
	bump(counts[bound], 1);
	spin_unlock(&lock);
}

void rt_throttle(struct processor *proc, grt_thread *thread)
{
	thread->throttled_on = proc;
	grunning_task_wait(thread->task, GRUNNING_WAIT_THROTTLED);
	enqueue(thread, thread->bound);
}

bool rt_any_throttled(void)
{
	return load(counts[false]) || load(counts[true]);
}

/* It may have throttled itself and still be switching out. Its processor's lock waits for that. */
static void unthrottle(grt_thread *thread, bool exempt)
{
	struct processor *proc = thread->throttled_on;

	processor_lock(proc);
	thread->throttled_on = NULL;
	thread->exempt = exempt;
	queue_ready(proc, thread, exempt ? LANE_URGENT : LANE_FIFO);
	unlock_and_notify(proc);
}

static void review(bool bound, bool exempt)
{
	for (int64_t left = min64(load(counts[bound]), REVIEW_MAX); left; left--) {
		spin_lock(&lock);

		grt_thread *thread = queued_thread(list_pop(&throttled[bound]));

		bump(counts[bound], -1);
		spin_unlock(&lock);
		if (!rt_is_over_rate(thread))
			unthrottle(thread, load(thread->awaited));
		else if (exempt)
			unthrottle(thread, true);
		else
			enqueue(thread, bound);
	}
}

void rt_throttle_review(bool (*lock_is_awaited)(void))
{
	review(false, false);
	review(true, load(counts[true]) && lock_is_awaited());
}
