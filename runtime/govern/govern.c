/* Following libgrunning's policy, and cancelling for a spent limit. */
#include "runtime/govern/govern.h"

#include "runtime/keeper.h"
#include "runtime/preempt/monitor.h"
#include "runtime/sync/wait.h"

static bool cancellation_due;

void rt_govern(void)
{
	static uint64_t exhaustions;
	struct grunning_policy policy = { .size = sizeof(policy) };
	bool was_governed = rt_state.budgeted || rt_state.weighted;

	grunning_policy_read(&policy);
	if (rt_state.budgeted != !!policy.budgets)
		store(rt_state.budgeted, policy.budgets);
	if (!rt_state.weighted && policy.weights)
		store(rt_state.weighted_since, grt_now());
	if (rt_state.weighted != !!policy.weights)
		store(rt_state.weighted, policy.weights);
	if (!was_governed && (policy.budgets || policy.weights))
		rt_pass_through_procs(true);
	rt_throttle_review();
	if (policy.exhaustions != exhaustions) {
		exhaustions = policy.exhaustions;
		store_ordered(cancellation_due, true);
		rt_keeper_wake();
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
	struct proc *proc = thread ? load(thread->waits_on) : NULL;

	if (!proc || grunning_task_budget(task) != -ECANCELED)
		return 0;
	proc_lock(proc);
	if (load(thread->waits_on) == proc && rt_is_cancelled(thread)) {
		wait_claim(thread->wait, -ECANCELED);
		grunning_task_ready(task);
		thread->admitted = true; /* It may have a runaway to stop. */
		queue_push(proc, thread, LANE_URGENT);
	}
	unlock_and_notify(proc);
	return 0;
}

/* A wait that begins after we have passed its processor sees the limit for itself. */
void rt_cancel_exhausted(bool sweep)
{
	if (!exchange(cancellation_due, false) && !(sweep && load(rt_state.budgeted)))
		return;
	rt_pass_through_procs(false);
	grunning_task_foreach(cancel_if_exhausted, NULL);
	rt_monitor_wake(); /* A runaway may be in the way of those that we have queued. */
}
