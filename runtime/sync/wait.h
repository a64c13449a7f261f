/*
 * Waiting and waking. Every wait, on whatever and by whomever, goes like this:
 *
 * 1. The waiter locks the object, and finds that it must wait.
 * 2. wait_begin() locks the waiter's processor. The waiter links itself into the object's list.
 * 3. It unlocks the object. wait_commit() switches away, which unlocks the processor.
 * 4. A waker, the timer or a cancel claims the wait under that processor's lock. One succeeds, and
 *    owns the thread. Having the lock proves that the switch is over, so nobody spins for that.
 * 5. A waker unlocks the object, and only then wakes the thread, which may at once free the object.
 * 6. A waiter that no waker unlinked locks the object again and unlinks itself.
 *
 * A plain pthread waits the same way, on a futex, under a lock that stands in for a processor's.
 */
#ifndef GRT_WAIT_H
#define GRT_WAIT_H

#include "runtime/core/switch.h"
#include "runtime/core/wake.h"
#include "runtime/policy/policy.h"

/* A wait's link in one object's list, under that object's lock. A select has several. */
struct waiter {
	struct link link;
	struct wait *wait;
	void *item; /* the object's to use */
	bool linked;
};

extern HIDDEN struct processor rt_pthread_waits;

int rt_pthread_wait(struct wait *wait);
void rt_pthread_wake(struct wait *wait);

/* Returns 0 with the processor locked, or the reason why there will be no wait. */
static ALWAYS_INLINE int wait_begin(struct rt_worker *worker, struct wait *wait, int64_t deadline,
				    bool cancellable)
{
	if (unlikely(deadline != GRT_FOREVER) && (deadline <= 0 || deadline <= grt_now()))
		return -ETIMEDOUT;
	wait->claimed = false;
	wait->by = NULL;
	wait->timer.deadline = deadline;
	if (unlikely(!worker)) {
		wait->thread = NULL;
		wait->woken = 0;
		wait->proc = &rt_pthread_waits;
		processor_lock(&rt_pthread_waits);
		return 0;
	}

	grt_thread *self = wait->thread = worker->thread;
	struct processor *proc = wait->proc = lock_own_processor(worker);

	assume(self);
	if (cancellable) {
		if (unlikely(load_flag(self->flags.may_be_stopped) || load_flag(self->cancelled)) &&
		    rt_wait_is_cancelled(self)) {
			processor_unlock(proc);
			return -ECANCELED;
		}
		self->wait = wait;
		store(self->waits_on, proc);
	}
	end_slice(worker, proc);
	if (unlikely(deadline != GRT_FOREVER))
		rt_timer_add(proc, wait);
	return 0;
}

/* Returns what the claimer said, outside the runtime. `worker` is stale afterwards. */
static ALWAYS_INLINE int wait_commit(struct rt_worker *worker, struct wait *wait,
				     enum grunning_state reason)
{
	if (unlikely(!worker))
		return rt_pthread_wait(wait);
	switch_away(worker, wait->proc, wait->thread, reason);
	return wait->result;
}

static ALWAYS_INLINE void waiter_link(struct list *list, struct waiter *waiter, struct wait *wait,
				      bool at_front)
{
	waiter->wait = wait;
	waiter->linked = true;
	if (at_front)
		list_prepend(list, &waiter->link);
	else
		list_append(list, &waiter->link);
}

static inline void waiter_unlink(struct list *list, struct waiter *waiter)
{
	if (waiter->linked)
		list_remove(list, &waiter->link);
}

/* Step 6. */
void rt_waiter_unlink(spinlock *lock, struct list *list, struct waiter *waiter);

/* What a wait on a single object is for. */
struct wait_opts {
	enum grunning_state reason;
	int64_t deadline;
	void *item;
	bool uncancellable;
	bool at_front;
	grt_thread *first; /* a thread to run next, if it is queued on our processor */
};

/* Steps 2 and 3 for one object. Unlocks it, and leaves the runtime. Step 6 is due if !wait->by. */
static ALWAYS_INLINE int wait_linked(struct rt_worker *worker, spinlock *lock, struct list *list,
				     struct wait *wait, struct waiter *waiter,
				     struct wait_opts opts)
{
	int result = wait_begin(worker, wait, opts.deadline, !opts.uncancellable);

	if (unlikely(result)) {
		wait->by = waiter;
		spin_unlock(lock);
		runtime_leave();
		return result;
	}
	waiter->item = opts.item;
	waiter_link(list, waiter, wait, opts.at_front);
	if (opts.first && load(opts.first->queued_on) == wait->proc) {
		queue_remove(wait->proc, opts.first);
		queue_push(wait->proc, opts.first, LANE_NEXT);
	}
	spin_unlock(lock);
	return wait_commit(worker, wait, opts.reason);
}

/* Steps 2, 3 and 6. */
static ALWAYS_INLINE int wait_on(struct rt_worker *worker, spinlock *lock, struct list *list,
				 struct wait_opts opts)
{
	struct waiter waiter;
	struct wait wait;
	int result = wait_linked(worker, lock, list, &wait, &waiter, opts);

	runtime_enter();
	if (unlikely(!wait.by))
		rt_waiter_unlink(lock, list, &waiter);
	return result;
}

/* With the object locked: claims its first waiter, and returns with that one's processor locked. */
static ALWAYS_INLINE struct waiter *claim_first(struct rt_worker *worker, struct list *list,
						int result)
{
	struct link *link;

	while ((link = list_pop(list))) {
		struct waiter *waiter = container_of(link, struct waiter, link);
		struct wait *wait = waiter->wait;

		waiter->linked = false;
		processor_lock_by(worker, wait->proc);
		if (likely(wait_claim(wait, result))) {
			wait->by = waiter;
			return waiter;
		}
		processor_unlock(wait->proc);
	}
	return NULL;
}

/* Step 5 after claim_first(). The thread runs next on the waker's processor. */
static ALWAYS_INLINE void wake_claimed(struct rt_worker *worker, struct wait *wait)
{
	grt_thread *thread = wait->thread;
	struct processor *proc = wait->proc;

	if (unlikely(!thread)) {
		processor_unlock(proc);
		rt_pthread_wake(wait);
		return;
	}
	if (unlikely(!worker) || !task_ready_quickly(worker->clock, task_of(thread)))
		grunning_task_ready(task_of(thread));
	if (unlikely(!worker)) {
		queue_push(proc, thread, LANE_READY);
	} else {
		if (unlikely(proc != worker->proc)) {
			processor_unlock(proc);
			proc = worker->proc;
			processor_lock_by(worker, proc);
		}
		queue_push(proc, thread, LANE_NEXT);
	}
	unlock_and_notify(proc);
}

/* Waits that have been claimed together, in order. */
struct claims {
	struct wait *first;
	struct wait *last;
};

/* With the object locked. Adds to `claims`, and holds no processor afterwards. */
void rt_claim_all(struct list *list, int result, struct claims *claims);

/* Queues them on `proc`, or with NULL each where it went to sleep. False if there were none. */
bool rt_wake_all(const struct claims *claims, struct processor *proc, enum lane lane);

/* Both of these, and between them the object's unlock. */
void rt_unlock_and_wake_all(spinlock *lock, struct list *list, int result);

#endif
