/* Ending the waits of threads whose account was cancelled, or has reached a deadline or a limit. */
#include "runtime/policy/policy.h"

#include "runtime/core/queue.h"
#include "runtime/core/timer.h"
#include "runtime/core/wake.h"

static bool waking;

/* Unlike grt_cancel(), a stop binds a thread only while it is inside the account. */
bool rt_wait_is_cancelled(grt_thread *self)
{
	return load(self->cancelled) || grunning_sched_is_stopped(task_of(self));
}

/* A wait that begins after we have passed its processor sees the thread's flag. */
static void cancel_waits(grunning_task *const *tasks, unsigned count)
{
	rt_sync_processors(false);
	for (unsigned i = 0; i < count; i++) {
		grt_thread *thread = thread_of(tasks[i]);
		struct processor *proc = thread ? load(thread->waits_on) : NULL;

		if (!proc)
			continue;
		processor_lock(proc);
		if (load(thread->waits_on) == proc &&
		    grunning_task_budget(tasks[i]) == -ECANCELED) {
			wait_claim(thread->wait, -ECANCELED);
			queue_ready(proc, thread, LANE_WOKEN);
		}
		unlock_and_notify(proc);
	}
	rt_monitor_wake(); /* A runaway may be in the way of those that we have queued. */
}

int64_t rt_wake_stopped(void)
{
	store_ordered(waking, true);

	int64_t pause = grunning_sched_wake_stopped(cancel_waits);

	store_ordered(waking, false);
	return pause;
}

bool rt_any_throttled(void)
{
	bool found = false;

	for_each_processor(proc)
		found |= load(proc->fair.throttled) != 0;
	return found;
}

bool rt_policy_may_wake(void)
{
	return rt_any_throttled() || grunning_sched_stop_is_coming() || load_ordered(waking);
}
