/* Wait groups: a count, and those who wait for it to reach zero. */
#include "runtime/sync/wait.h"

struct waitgroup {
	spinlock lock;
	int64_t count;
	struct list waiters;
} __attribute__((may_alias));

_Static_assert(sizeof(struct waitgroup) <= sizeof(grt_waitgroup), "fits its public storage");

EXPORT int grt_waitgroup_add(grt_waitgroup *storage, int64_t delta)
{
	struct waitgroup *group = (struct waitgroup *)storage;
	int64_t count;

	runtime_enter();
	spin_lock(&group->lock);

	bool in_range = !__builtin_add_overflow(group->count, delta, &count) && count >= 0;

	if (in_range)
		group->count = count;
	if (group->count == 0)
		rt_unlock_and_wake_all(&group->lock, &group->waiters, 0);
	else
		spin_unlock(&group->lock);
	runtime_leave();
	return in_range ? 0 : -ERANGE;
}

EXPORT int grt_waitgroup_wait(grt_waitgroup *storage, int64_t deadline)
{
	struct waitgroup *group = (struct waitgroup *)storage;
	struct worker *worker = runtime_enter();
	int result = 0;

	spin_lock(&group->lock);
	if (group->count)
		result = wait_on(
			worker, &group->lock, &group->waiters,
			(struct terms){ .reason = GRUNNING_WAIT_GROUP, .deadline = deadline });
	else
		spin_unlock(&group->lock);
	runtime_leave();
	return result;
}
