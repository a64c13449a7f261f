/* Semaphores. */
#include "runtime/sync/permits.h"

struct semaphore {
	struct permits permits;
} __attribute__((may_alias));

_Static_assert(sizeof(struct semaphore) <= sizeof(grt_sem), "fits its public storage");

static int give(struct permits *permits, int64_t count)
{
	spin_lock(&permits->lock);

	bool in_range = count <= INT64_MAX - permits->count;

	if (in_range)
		permits->count += count;

	struct claims claims = permits_grant(permits);

	spin_unlock(&permits->lock);
	rt_wake_all(&claims, NULL, LANE_READY);
	return in_range ? 0 : -ERANGE;
}

EXPORT int grt_sem_acquire(grt_sem *sem, int64_t count, int64_t deadline)
{
	if (!sem || count < 0)
		return -EINVAL;

	struct permits *permits = &((struct semaphore *)sem)->permits;
	struct permit_request request = { .amount = count };
	struct rt_worker *worker = runtime_enter();
	int result = 0;

	spin_lock(&permits->lock);
	if (!count || permits_try_take(permits, &request))
		spin_unlock(&permits->lock);
	else if ((result = permits_wait(worker, permits, &request, deadline)))
		give(permits, 0);
	runtime_leave();
	return result;
}

EXPORT int grt_sem_release(grt_sem *sem, int64_t count)
{
	if (!sem || count < 0)
		return -EINVAL;
	runtime_enter();

	int result = give(&((struct semaphore *)sem)->permits, count);

	runtime_leave();
	return result;
}
