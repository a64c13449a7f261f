/* Waiting, off the fast path: plain pthreads, waking many, cancellation and sleep. */
#include "runtime/sync/wait.h"

#include "base/futex.h"

struct processor rt_pthread_waits;

int rt_pthread_wait(struct wait *wait)
{
	int64_t deadline = wait->timer.deadline;

	processor_unlock(&rt_pthread_waits);
	while (!load_acquire(wait->woken)) {
		int64_t left = deadline == GRT_FOREVER ? GRT_FOREVER : deadline - grt_now();

		if (left > 0) {
			futex_wait(&wait->woken, 0, left);
			continue;
		}
		processor_lock(&rt_pthread_waits);
		bool timed_out = wait_claim(wait, -ETIMEDOUT);

		processor_unlock(&rt_pthread_waits);
		if (timed_out)
			break;
		deadline = GRT_FOREVER; /* Somebody has claimed it, and is about to wake us. */
	}
	return wait->result;
}

/* The waiter may be gone before the system call. Whoever then has the address wakes for nothing. */
void rt_pthread_wake(struct wait *wait)
{
	store_release(wait->woken, 1);
	futex_wake(&wait->woken);
}

void rt_waiter_unlink(spinlock *lock, struct list *list, struct waiter *waiter)
{
	spin_lock(lock);
	waiter_unlink(list, waiter);
	spin_unlock(lock);
}

void rt_claim_all(struct list *list, int result, struct claims *claims)
{
	struct waiter *waiter;

	while ((waiter = claim_first(this_worker(), list, result))) {
		struct wait *wait = waiter->wait;

		processor_unlock(wait->proc);
		wait->next_claimed = NULL;
		if (claims->first)
			claims->last->next_claimed = wait;
		else
			claims->first = wait;
		claims->last = wait;
	}
}

bool rt_wake_all(const struct claims *claims, struct processor *proc, enum lane lane)
{
	for (struct wait *wait = claims->first, *next; wait; wait = next) {
		struct processor *target = proc ? proc : wait->proc;

		next = wait->next_claimed;
		if (!wait->thread) {
			rt_pthread_wake(wait);
			continue;
		}
		grunning_task_ready(task_of(wait->thread));
		processor_lock(target);
		queue_push(target, wait->thread, lane);
		/* With `proc` the caller is its scheduler, and will run a lone thread itself. */
		if (proc && queue_length(target) == 1)
			processor_unlock(target);
		else
			unlock_and_notify(target);
	}
	return claims->first;
}

void rt_unlock_and_wake_all(spinlock *lock, struct list *list, int result)
{
	struct claims claims = { 0 };

	rt_claim_all(list, result, &claims);
	spin_unlock(lock);
	rt_wake_all(&claims, NULL, LANE_READY);
}

/* A wait that begins after our visit to its processor sees the flag; we find an earlier one. */
EXPORT int grt_cancel(grt_thread *thread)
{
	if (!is_thread(thread))
		return -EINVAL;
	runtime_enter();
	store(thread->cancelled, true);
	for_each_processor(proc) {
		processor_lock(proc);
		if (load(thread->waits_on) == proc) {
			wait_claim(thread->wait, -ECANCELED);
			wake_claimed(NULL, thread->wait);
			break;
		}
		processor_unlock(proc);
	}
	runtime_leave();
	return 0;
}

EXPORT bool grt_cancelled(void)
{
	grt_thread *self = this_thread();

	return (self && load(self->cancelled)) ||
	       grunning_budget_check(grunning_account_current()) < 0;
}

EXPORT int grt_sleep(int64_t nanos)
{
	struct wait wait;
	int64_t deadline;

	if (nanos <= 0) {
		grt_yield();
		return 0;
	}
	/* Too long a sleep still has a timer, or it would be taken for a deadlock. */
	if (__builtin_add_overflow(grt_now(), nanos, &deadline) || deadline == GRT_FOREVER)
		deadline = GRT_FOREVER - 1;

	struct rt_worker *worker = runtime_enter();
	int result = wait_begin(worker, &wait, deadline, true);

	if (!result)
		result = wait_commit(worker, &wait, GRUNNING_WAIT_SLEEP);
	runtime_leave();
	return result == -ETIMEDOUT ? 0 : result;
}
