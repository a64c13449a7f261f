/* Following libgrunning's policy, and cancelling for a spent limit. */
#include "runtime/policy/policy.h"

#include "runtime/core/queue.h"
#include "runtime/core/timer.h"
#include "runtime/core/wake.h"

static bool cancellation_due;

bool rt_policy_admit(struct processor *proc, grt_thread *thread, bool starts_turn)
{
	bool exempt = thread->exempt || thread == load(rt_state.world_stopper);

	if (!exempt && rt_is_over_rate(thread)) {
		rt_throttle(proc, thread);
		return false;
	}
	if (!exempt && !starts_turn && rt_share_is_ahead(thread)) {
		queue_push(proc, thread, LANE_FIFO);
		return false;
	}
	if (load(rt_state.weighted))
		thread->charged = grunning_task_cpu_time(thread->task);
	return true;
}

void rt_policy_update(bool (*lock_is_awaited)(void))
{
	static uint64_t exhaustions;
	struct grunning_policy policy = { .size = sizeof(policy) };
	bool was_active = rt_state.budgeted || rt_state.weighted;

	grunning_policy_read(&policy);
	if (rt_state.budgeted != !!policy.budgets)
		store(rt_state.budgeted, policy.budgets);
	if (!rt_state.weighted && policy.weights)
		store(rt_state.weighted_since, grt_now());
	if (rt_state.weighted != !!policy.weights)
		store(rt_state.weighted, policy.weights);
	if (!was_active && (policy.budgets || policy.weights))
		rt_sync_processors(true);
	rt_throttle_review(lock_is_awaited);
	if (policy.exhaustions != exhaustions) {
		exhaustions = policy.exhaustions;
		store_ordered(cancellation_due, true);
		rt_housekeeping_wake();
	}
}

/* Unlike grt_cancel(), a limit binds a thread only while it is inside the account. */
bool rt_is_cancelled(const grt_thread *thread)
{
	return load(thread->cancelled) || grunning_task_budget(thread->task) == -ECANCELED;
}

static int cancel_if_exhausted(grunning_task *task, UNUSED void *arg)
{
	grt_thread *thread = thread_of(task);
	struct processor *proc = thread ? load(thread->waits_on) : NULL;

	if (!proc || grunning_task_budget(task) != -ECANCELED)
		return 0;
	processor_lock(proc);
	if (load(thread->waits_on) == proc && rt_is_cancelled(thread)) {
		wait_claim(thread->wait, -ECANCELED);
		thread->exempt = true; /* It may have a runaway to stop. */
		queue_ready(proc, thread, LANE_URGENT);
	}
	unlock_and_notify(proc);
	return 0;
}

/* A wait that begins after we have passed its processor sees the limit for itself. */
void rt_cancel_exhausted(bool sweep)
{
	if (!exchange(cancellation_due, false) && !(sweep && load(rt_state.budgeted)))
		return;
	rt_sync_processors(false);
	grunning_task_foreach(cancel_if_exhausted, NULL);
	rt_monitor_wake(); /* A runaway may be in the way of those that we have queued. */
}
