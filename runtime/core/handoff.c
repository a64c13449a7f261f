/* Who gets a processor when its worker cannot go on, and how a bound thread waits for one. */
#include "runtime/core/handoff.h"

#include "runtime/core/queue.h"
#include "runtime/core/wake.h"
#include "runtime/core/worker.h"

static struct rt_worker *grant(struct processor *proc, struct rt_worker *worker)
{
	store_release(proc->worker, worker);
	store(worker->proc, proc);
	return worker;
}

struct rt_worker *rt_grant_bound(struct processor *proc, grt_thread *thread)
{
	struct rt_worker *worker = thread->bound;

	thread->bound = NULL;
	store_release(worker->thread, thread);
	store(worker->preempted, NULL);
	store(worker->sleeps_on, NULL);
	clear_requests(worker);
	return grant(proc, worker);
}

void rt_loan_begin(struct processor *proc)
{
	proc->lender_was_woken = grunning_runqueue_runs_woken(&proc->fair);
	store(proc->lent_by, proc->worker);
}

void rt_loan_return(struct processor *proc)
{
	const grt_thread *lender = load(proc->lent_by->thread);

	if (lender)
		grunning_runqueue_resume(&proc->fair, task_of(lender), proc->lender_was_woken,
					 proc->next || proc->fifo.first);
	store_release(proc->worker, proc->lent_by);
	store(proc->lent_by, NULL);
}

/* Where a sleeping worker's thread is queued, if it could run. A hint. */
static struct processor *queue_of(const grt_thread *thread)
{
	return thread && !load(thread->suspends) ? load(thread->queued_on) : NULL;
}

grt_thread *rt_last_preempted(void)
{
	grt_thread *found = NULL;
	uint64_t latest = 0;

	for_each_worker(worker) {
		grt_thread *thread = load(worker->preempted);
		uint64_t order = load(worker->preempt_order);

		if (queue_of(thread) && order > latest) {
			found = thread;
			latest = order;
		}
	}
	return found;
}

/* The bound thread that has waited longest here. Pinned ones count only if no spare can start. */
static grt_thread *find_bound(const struct processor *proc)
{
	bool pinned_too = rt_spares_are_out();
	grt_thread *found = NULL;
	int64_t earliest = INT64_MAX;

	for_each_worker(worker) {
		grt_thread *thread = pinned_too ? load(worker->sleeps_on) : load(worker->preempted);
		int64_t since = load(worker->sleeps_since);

		if (queue_of(thread) == proc && !is_throttled(thread) && since < earliest) {
			found = thread;
			earliest = since;
		}
	}
	return found;
}

struct rt_worker *rt_hand_off(struct processor *proc)
{
	grt_thread *next = rt_queue_pick(proc);

	if (next && next->bound)
		return rt_grant_bound(proc, next);
	if (next)
		rt_queue_put_back(proc, next);

	struct rt_worker *spare = rt_spare_take();

	if (spare)
		return grant(proc, spare);
	if (load(rt_state.world_stopped))
		return NULL;

	/* Others must wait, but bound threads keep rotating: one may hold what all need. */
	next = find_bound(proc);
	if (!next)
		return NULL;
	queue_remove(proc, next);
	if (!next->bound || load_acquire(next->suspends)) { /* The hint was stale. */
		queue_push(proc, next, LANE_FIFO);
		return NULL;
	}
	bump(proc->turn, 1);
	proc->turn_over = false;
	return rt_grant_bound(proc, next);
}

static void give_up_and_sleep(void *arg)
{
	struct rt_worker *worker = arg;
	struct processor *proc = worker->proc;
	bool is_preempted = load(worker->preempted);

	worker->thread->bound = worker;
	store(worker->sleeps_since, grt_now());
	store(worker->sleeps_on, worker->thread);
	store(worker->thread, NULL);
	store(worker->granted, 0);

	if (proc->worker == worker) {
		struct rt_worker *new_owner = rt_hand_off(proc);

		if (!new_owner && proc->lent_by)
			rt_loan_return(proc);
		else if (!new_owner) /* The monitor will find it a worker. */
			store(proc->worker, NULL);
		processor_unlock(proc);
		if (new_owner == worker)
			return;
		if (new_owner && is_preempted)
			rt_worker_wake_successor(new_owner);
		else if (new_owner)
			rt_worker_wake(new_owner);
	} else {
		rt_loan_forget(proc, worker);
		unlock_and_notify(proc);
	}
	grunning_worker_idle(true);
	rt_worker_sleep(worker);
	if (!load(worker->proc->lent_by))
		set_short_slice(worker, false);
}

void rt_sleep_bound(struct rt_worker *worker, struct processor *proc, enum grunning_state why)
{
	grt_thread *self = worker->thread;

	context(processor_is_locked(proc) && worker->proc == proc && worker->in_runtime);

	grunning_switch(NULL, is_throttled(self) ? GRUNNING_WAIT_THROTTLED : why);
	rt_context_save(&self->sp, give_up_and_sleep, worker);
	grunning_switch(task_of(self), GRUNNING_RUNNABLE);
}
