/* Mutexes and conditions. */
#include "runtime/sync/holder.h"

/*
 * An unlock frees the mutex and wakes one waiter, who must then race for it; handing it over each
 * time would make every lock a switch. A waiter who has lost once is handed it, so none starves.
 */
struct mutex {
	spinlock lock;
	const void *owner;
	struct list waiters; /* an item is the owner that a waiter asks to be made, or NULL */
} __attribute__((may_alias));

struct cond {
	spinlock lock;
	struct list waiters;
} __attribute__((may_alias));

_Static_assert(sizeof(struct mutex) <= sizeof(grt_mutex), "fits its public storage");
_Static_assert(sizeof(struct cond) <= sizeof(grt_cond), "fits its public storage");

static bool goes_first(const struct mutex *mutex, const grt_thread *thread)
{
	const grt_thread *first =
		mutex->waiters.first ? waiting_thread(mutex->waiters.first) : NULL;

	return thread && first && grunning_sched_has_shares() &&
	       grunning_sched_compare(task_of(thread), task_of(first)) > 0;
}

/* Called with the spinlock, and returns without. */
static NOINLINE int contend(struct mutex *mutex, void *self, int64_t deadline, bool uncancellable)
{
	grt_thread *thread = as_thread(self);

	for (bool lost = false; mutex->owner; lost = true) {
		rt_inherit(as_thread(mutex->owner), thread);
		if (thread)
			store(thread->awaited_holder, as_thread(mutex->owner));

		int result = wait_on(
			this_worker(), &mutex->lock, &mutex->waiters,
			(struct wait_opts){ .reason = GRUNNING_WAIT_MUTEX,
					    .deadline = deadline,
					    .item = lost ? self : NULL,
					    .uncancellable = uncancellable,
					    .at_front = lost || goes_first(mutex, thread) });

		if (thread)
			store(thread->awaited_holder, NULL);
		if (result || lost)
			return result;
		spin_lock(&mutex->lock);
	}
	store(mutex->owner, self);
	spin_unlock(&mutex->lock);
	return 0;
}

static ALWAYS_INLINE int acquire(struct mutex *mutex, int64_t deadline, bool uncancellable)
{
	if (unlikely(!mutex))
		return -EINVAL;

	grt_thread *thread = this_thread();

	if (likely(thread) && unlikely(load(thread->flags.governed)))
		rt_throttle_before_locking(thread);

	void *self = identity(runtime_enter());
	int result = 0;

	count_held(thread, 1);
	spin_lock(&mutex->lock);
	if (likely(!mutex->owner)) {
		store(mutex->owner, self);
		spin_unlock(&mutex->lock);
	} else if (mutex->owner == self) {
		spin_unlock(&mutex->lock);
		result = -EDEADLK;
	} else {
		result = contend(mutex, self, deadline, uncancellable);
	}
	if (unlikely(result))
		count_held(thread, -1);
	runtime_leave();
	return result;
}

static ALWAYS_INLINE int release(struct rt_worker *worker, struct mutex *mutex)
{
	if (unlikely(load(mutex->owner) != identity(worker)))
		return -EPERM;
	spin_lock(&mutex->lock);

	struct waiter *waiter = claim_first(worker, &mutex->waiters, 0);

	store(mutex->owner, waiter ? waiter->item : NULL);
	if (waiter && mutex->waiters.first)
		pass_on_claims(&mutex->waiters, waiter->wait->thread);
	count_held(worker ? worker->thread : NULL, -1);
	spin_unlock(&mutex->lock);
	if (waiter)
		wake_claimed(worker, waiter->wait);
	return 0;
}

EXPORT int grt_mutex_lock(grt_mutex *mutex)
{
	return acquire((struct mutex *)mutex, GRT_FOREVER, true);
}

EXPORT int grt_mutex_lock_until(grt_mutex *mutex, int64_t deadline)
{
	return acquire((struct mutex *)mutex, deadline, false);
}

EXPORT int grt_mutex_unlock(grt_mutex *mutex)
{
	if (unlikely(!mutex))
		return -EINVAL;

	int result = release(runtime_enter(), (struct mutex *)mutex);

	runtime_leave();
	return result;
}

EXPORT int grt_cond_wait(grt_cond *cond, grt_mutex *mutex, int64_t deadline)
{
	if (unlikely(!cond || !mutex))
		return -EINVAL;

	struct cond *inner = (struct cond *)cond;
	struct rt_worker *worker = runtime_enter();

	/* Locked before the mutex is released, so that no signal falls in between. */
	spin_lock(&inner->lock);
	if (release(worker, (struct mutex *)mutex)) {
		spin_unlock(&inner->lock);
		runtime_leave();
		return -EPERM;
	}

	int result =
		wait_on(worker, &inner->lock, &inner->waiters,
			(struct wait_opts){ .reason = GRUNNING_WAIT_COND, .deadline = deadline });

	runtime_leave();
	grt_mutex_lock(mutex);
	return result;
}

static struct cond *cond_to_wake(grt_cond *cond)
{
	if (unlikely(!cond))
		misuse("a NULL condition was signalled");
	return (struct cond *)cond;
}

EXPORT void grt_cond_signal(grt_cond *cond)
{
	struct cond *inner = cond_to_wake(cond);
	struct rt_worker *worker = runtime_enter();

	spin_lock(&inner->lock);

	struct waiter *waiter = claim_first(worker, &inner->waiters, 0);

	spin_unlock(&inner->lock);
	if (waiter)
		wake_claimed(worker, waiter->wait);
	runtime_leave();
}

EXPORT void grt_cond_broadcast(grt_cond *cond)
{
	struct cond *inner = cond_to_wake(cond);

	runtime_enter();
	spin_lock(&inner->lock);
	rt_unlock_and_wake_all(&inner->lock, &inner->waiters, 0);
	runtime_leave();
}
