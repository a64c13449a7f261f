/* Who gets a processor when its worker cannot go on, and how a bound thread waits for one. */
#include "runtime/sched/handoff.h"

#include "runtime/futex.h"
#include "runtime/govern/govern.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/queue.h"
#include "runtime/sched/worker.h"

static struct worker *grant(struct proc *proc, struct worker *worker)
{
	store_release(proc->worker, worker);
	store(worker->proc, proc);
	return worker;
}

struct worker *rt_grant_bound(struct proc *proc, grt_thread *thread)
{
	struct worker *worker = thread->bound;

	thread->bound = NULL;
	store(thread->worker, worker);
	store_release(worker->thread, thread);
	store(worker->parked, NULL);
	store(worker->sleeps_on, NULL);
	clear_requests(worker);
	return grant(proc, worker);
}

void rt_loan_return(struct proc *proc)
{
	store_release(proc->worker, proc->lender);
	proc->lender = NULL;
}

void rt_worker_wake(struct worker *worker)
{
	store_release(worker->granted, 1);
	futex_wake(&worker->granted);
}

/* Where a sleeping worker's thread is queued, if it could run. A hint. */
static struct proc *queue_of(const grt_thread *thread)
{
	return thread && !load(thread->suspends) ? load(thread->queued_on) : NULL;
}

grt_thread *rt_parked_last(void)
{
	grt_thread *found = NULL;
	uint64_t latest = 0;

	for_each_worker(worker) {
		grt_thread *thread = load(worker->parked);
		uint64_t order = load(worker->parked_order);

		if (queue_of(thread) && order > latest) {
			found = thread;
			latest = order;
		}
	}
	return found;
}

/* The bound thread that has waited longest here. A pinned one lets a spare come, if one can. */
static grt_thread *find_bound(const struct proc *proc)
{
	bool pinned_too = rt_spares_are_out();
	grt_thread *found = NULL;
	int64_t earliest = INT64_MAX;

	for_each_worker(worker) {
		grt_thread *thread = pinned_too ? load(worker->sleeps_on) : load(worker->parked);
		int64_t since = load(worker->sleeps_since);
		struct proc *queue = queue_of(thread);

		if ((queue == proc || queue == &rt_shared) && since < earliest) {
			found = thread;
			earliest = since;
		}
	}
	return found;
}

struct worker *rt_hand_off(struct proc *proc)
{
	grt_thread *next = rt_queue_pick(proc);

	if (next && next->bound)
		return rt_grant_bound(proc, next);
	if (next)
		rt_queue_put_back(proc, next);

	struct worker *spare = rt_spare_take();

	if (spare)
		return grant(proc, spare);
	if (load(rt_state.world_stopped))
		return NULL;

	/* Others must wait, but bound threads keep rotating: one may hold what all need. */
	next = find_bound(proc);
	if (!next)
		return NULL;
	if (load(next->queued_on) == proc)
		queue_remove(proc, next);
	else if (!rt_queue_take_from(&rt_shared, next))
		return NULL;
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
	struct worker *worker = arg;
	struct proc *proc = worker->proc;

	worker->thread->bound = worker;
	store(worker->sleeps_since, grt_now());
	store(worker->sleeps_on, worker->thread);
	store(worker->thread->worker, NULL);
	store(worker->thread, NULL);
	store(worker->granted, 0);

	if (proc->worker == worker) {
		struct worker *taker = rt_hand_off(proc);

		if (!taker && proc->lender)
			rt_loan_return(proc);
		else if (!taker) /* The monitor will find it a worker. */
			store(proc->worker, NULL);
		proc_unlock(proc);
		if (taker == worker)
			return;
		if (taker)
			rt_worker_wake(taker);
	} else {
		rt_loan_forget(proc, worker);
		unlock_and_notify(proc);
	}
	grunning_worker_idle(true);
	while (!load_acquire(worker->granted))
		futex_wait(&worker->granted, 0, GRT_FOREVER);
}

void rt_sleep_bound(struct worker *worker, struct proc *proc, enum grunning_state why)
{
	grt_thread *self = worker->thread;

	context(proc_is_locked(proc) && worker->proc == proc && worker->in_runtime);

	if (load(rt_state.weighted))
		rt_share_charge(self);
	grunning_switch(NULL, why);
	rt_context_save(&self->sp, give_up_and_sleep, worker);
	grunning_switch(self->task, GRUNNING_RUNNABLE);
}
