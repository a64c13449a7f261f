/* Wait groups: a count, and those who wait for it to reach zero. */
#include "runtime/sync/wait.h"

struct waitgroup {
	spinlock lock;
	int64_t count;
	struct list waiters;
} __attribute__((may_alias));

_Static_assert(sizeof(struct waitgroup) <= sizeof(grt_waitgroup), "fits its public storage");

EXPORT int grt_waitgroup_add(grt_waitgroup *group, int64_t delta)
{
	struct waitgroup *inner = (struct waitgroup *)group;
	int64_t count;

	if (!group)
		return -EINVAL;
	runtime_enter();
	spin_lock(&inner->lock);

	bool in_range = !__builtin_add_overflow(inner->count, delta, &count) && count >= 0;

	if (in_range)
		inner->count = count;
	if (inner->count == 0)
		rt_unlock_and_wake_all(&inner->lock, &inner->waiters, 0);
	else
		spin_unlock(&inner->lock);
	runtime_leave();
	return in_range ? 0 : -ERANGE;
}

EXPORT int grt_waitgroup_wait(grt_waitgroup *group, int64_t deadline)
{
	if (!group)
		return -EINVAL;

	struct waitgroup *inner = (struct waitgroup *)group;
	struct rt_worker *worker = runtime_enter();
	int result = 0;

	spin_lock(&inner->lock);
	if (inner->count)
		result = wait_on(
			worker, &inner->lock, &inner->waiters,
			(struct wait_opts){ .reason = GRUNNING_WAIT_GROUP, .deadline = deadline });
	else
		spin_unlock(&inner->lock);
	runtime_leave();
	return result;
}
