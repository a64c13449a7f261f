/* Read-write locks: a reader takes one permit, and a writer takes them all. */
#include "runtime/sync/holder.h"
#include "runtime/sync/permits.h"

#define ALL_PERMITS (INT64_MAX / 4)
#define READERS_NAMED 6

/* The count starts at 0, and goes down to -ALL_PERMITS. */
struct rwlock {
	struct permits permits;
	const void *writer;
	const void *readers[READERS_NAMED]; /* those for whom there was room; they can inherit */
} __attribute__((may_alias));

_Static_assert(sizeof(struct rwlock) <= sizeof(grt_rwlock), "fits its public storage");

struct lock_request {
	struct permit_request permits;
	const void *self;
};

/* With NULL, a vacant place. */
static const void **find_reader(struct rwlock *lock, const void *reader)
{
	for (int i = 0; i < READERS_NAMED; i++)
		if (lock->readers[i] == reader)
			return &lock->readers[i];
	return NULL;
}

static void name_holder(struct rwlock *lock, const struct lock_request *request)
{
	const void **place =
		request->permits.amount == ALL_PERMITS ? &lock->writer : find_reader(lock, NULL);

	if (place)
		*place = request->self;
}

static bool has_unnamed_readers(const struct rwlock *lock)
{
	int64_t readers = lock->writer ? 0 : -lock->permits.count;

	for (int i = 0; i < READERS_NAMED; i++)
		readers -= lock->readers[i] != NULL;
	return readers > 0;
}

/* Unlocks. Those who still wait now depend on the new holders. */
static void grant(struct rwlock *lock)
{
	struct claims claims = permits_grant(&lock->permits);

	for (const struct wait *wait = claims.first; wait; wait = wait->next_claimed) {
		name_holder(lock, wait->by->item);
		pass_on_claims(&lock->permits.waiters, wait->thread);
	}
	spin_unlock(&lock->permits.lock);
	rt_wake_all(&claims, NULL, LANE_READY);
}

/* Called with the spinlock, and returns without. */
static NOINLINE int contend(struct rwlock *lock, struct lock_request *request, int64_t deadline)
{
	grt_thread *thread = as_thread(request->self);

	/* A holder of either kind would wait for itself, or for a writer that waits for it. */
	if (lock->writer == request->self || find_reader(lock, request->self)) {
		spin_unlock(&lock->permits.lock);
		return -EDEADLK;
	}
	rt_inherit(as_thread(lock->writer), thread);
	for (int i = 0; i < READERS_NAMED; i++)
		rt_inherit(as_thread(lock->readers[i]), thread);
	if (thread)
		store(thread->awaited_holder, as_thread(lock->writer));

	int result = permits_wait(this_worker(), &lock->permits, &request->permits, deadline);

	if (thread)
		store(thread->awaited_holder, NULL);
	if (result) {
		spin_lock(&lock->permits.lock);
		grant(lock);
	}
	return result;
}

static int acquire(struct rwlock *lock, int64_t amount, int64_t deadline)
{
	if (unlikely(!lock))
		return -EINVAL;

	grt_thread *thread = this_thread();

	if (likely(thread) && unlikely(load(thread->flags.governed)))
		rt_throttle_before_locking(thread);

	struct lock_request request = { { amount, -ALL_PERMITS }, identity(runtime_enter()) };
	int result = 0;

	count_held(thread, 1);
	spin_lock(&lock->permits.lock);
	if (likely(permits_try_take(&lock->permits, &request.permits))) {
		name_holder(lock, &request);
		spin_unlock(&lock->permits.lock);
	} else if ((result = contend(lock, &request, deadline))) {
		count_held(thread, -1);
	}
	runtime_leave();
	return result;
}

EXPORT int grt_rwlock_read(grt_rwlock *lock, int64_t deadline)
{
	return acquire((struct rwlock *)lock, 1, deadline);
}

EXPORT int grt_rwlock_write(grt_rwlock *lock, int64_t deadline)
{
	return acquire((struct rwlock *)lock, ALL_PERMITS, deadline);
}

static int release(struct rwlock *lock, const void *self)
{
	grt_thread *thread = as_thread(self);

	spin_lock(&lock->permits.lock);

	const void **place = lock->writer == self ? &lock->writer : find_reader(lock, self);

	if (!place && (!has_unnamed_readers(lock) || (thread && !thread->mutexes))) {
		spin_unlock(&lock->permits.lock);
		return -EPERM;
	}
	lock->permits.count += lock->writer ? ALL_PERMITS : 1;
	if (place)
		*place = NULL;
	count_held(thread, -1);
	grant(lock);
	return 0;
}

EXPORT int grt_rwlock_unlock(grt_rwlock *lock)
{
	if (unlikely(!lock))
		return -EINVAL;

	int result = release((struct rwlock *)lock, identity(runtime_enter()));

	runtime_leave();
	return result;
}
