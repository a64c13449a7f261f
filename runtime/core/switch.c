/* Yields, checkpoints, and every switch that is not the plain one in switch.h. */
#include "runtime/core/switch.h"

#include "runtime/core/handoff.h"

void rt_dispatch(struct processor *proc, grt_thread *next, enum grunning_state why)
{
	if (next->is_new)
		prepare_thread(proc, next);
	grunning_switch(task_of(next), why);
}

NOINLINE void rt_switch_to_any(struct rt_worker *worker, grt_thread *next, enum grunning_state why,
			       grt_thread *self)
{
	rt_dispatch(worker->proc, next, why);
	switch_stacks(worker, worker->proc->held_by, self, next, false);
}

NOINLINE void rt_finish_switch(struct rt_worker *worker, grt_thread *next, enum grunning_state why,
			       grt_thread *self)
{
	grunning_sched_finish_switch(task_of(next), why, worker->ledger);
	switch_stacks(worker, worker->proc->held_by, self, next, false);
}

NOINLINE void rt_finish_account_switch(struct rt_worker *worker, grt_thread *next,
				       enum grunning_state why, grt_thread *self)
{
	assume(why != GRUNNING_DEAD);
	if (likely(switch_accounts_quickly(switch_of(worker, self, next, why, GRUNNING_RUNNABLE))))
		switch_stacks(worker, worker->proc->held_by, self, next, false);
	else
		rt_finish_switch(worker, next, why, self);
}

/* The scheduler resumes inside the runtime, with the processor still locked. */
static void switch_to_scheduler(struct rt_worker *worker, grt_thread *self, enum grunning_state why)
{
	grunning_switch(NULL, why);
	self->saved_errno = *worker->errno_location;
	fiber_leave(&self->fiber, &worker->fiber, false);
	rt_context_switch(&worker->discard.arrival, &worker->scheduler, &worker->discard.lock,
			  self);
	arrive(self);
}

void rt_periodic_work(struct rt_worker *worker, struct processor *proc)
{
	if (proc->timers)
		rt_timers_fire(proc, grt_now());
	if (proc->fair.runnable)
		store(proc->slow_path, true);
	rt_bias_count(proc, worker, PERIODIC_SLICES);
}

/* The worker's thread is about to leave. False if the processor was retaken, so it may not pick. */
static bool prepare_to_leave(struct rt_worker *worker, struct processor *proc)
{
	if (proc->worker != worker)
		rt_loan_forget(proc, worker);
	return proc->worker == worker;
}

grt_thread *rt_pick_at_end(struct rt_worker *worker, struct processor *proc)
{
	if (!prepare_to_leave(worker, proc))
		return NULL;
	return queue_pick_plain(proc) ?: rt_queue_pick_in_turn(proc);
}

/* The thread to switch to directly; NULL if the scheduler has to take over. */
static grt_thread *pick_successor(struct rt_worker *worker, struct processor *proc)
{
	if (!prepare_to_leave(worker, proc))
		return NULL;

	grt_thread *next = rt_queue_pick(proc);

	if (next && next->bound) { /* The scheduler will hand the processor over. */
		rt_queue_put_back(proc, next);
		return NULL;
	}
	return next;
}

void rt_switch_away_slowly(struct rt_worker *worker, struct processor *proc,
			   enum grunning_state why)
{
	grt_thread *self = worker->thread;

	if (self->announced)
		misuse("a call that may switch, between grt_blocking_begin() and "
		       "grt_blocking_end()");
	clear_requests(worker);
	if (self->pins) {
		rt_sleep_bound(worker, proc, why);
		return;
	}

	grt_thread *next = pick_successor(worker, proc);

	if (next == self) {
		processor_unlock(proc);
		return;
	}
	if (load(self->suspended_on))
		why = GRUNNING_WAIT_SUSPENDED;
	else if (is_throttled(self))
		why = GRUNNING_WAIT_THROTTLED;
	if (next)
		rt_switch_to_any(worker, next, why, self);
	else
		switch_to_scheduler(worker, self, why);
	runtime_enter();
}

/* Whether a yield would find nothing to do. The monitor makes up for stale hints. */
static ALWAYS_INLINE bool is_alone(const struct rt_worker *worker, const struct processor *proc)
{
	return !load(proc->length) && !load(proc->next) && !load(worker->preempt) &&
	       !load(proc->slow_path) && !load(worker->thread->flags.must_ask) &&
	       (worker->slices + 1) % PERIODIC_SLICES;
}

/* Whether the caller may yield as a plain thread, to the first in the FIFO if there is one. */
static bool yields_plainly(struct rt_worker *worker, struct processor *proc, grt_thread *self)
{
	if (!may_pick(worker, proc, self))
		return false;
	if (!load(self->flags.must_ask) && !proc->slow_path && !proc->next)
		return true;
	return load(self->flags.governed) && !load(worker->preempt) && rt_queue_pair(proc, self);
}

/* Any yield. Like the next three, it is called with the processor locked, and leaves the runtime.
 */
static NOINLINE void yield_slowly(struct rt_worker *worker)
{
	struct processor *proc = worker->proc;
	grt_thread *self = worker->thread;

	if (worker->slices % PERIODIC_SLICES == 0)
		rt_periodic_work(worker, proc);

	bool is_plain = yields_plainly(worker, proc, self);
	grt_thread *next = is_plain ? queue_first_plain(proc) : NULL;

	if (next) {
		queue_swap(proc, self, next);
		switch_to(worker, self, next, GRUNNING_RUNNABLE, false);
	} else if (is_plain && !proc->length && !load(worker->preempt)) {
		processor_unlock(proc);
		runtime_leave_on(worker);
	} else {
		rt_queue_push_self(proc, self, GRUNNING_PUSH_YIELDED);
		rt_switch_away_slowly(worker, proc, GRUNNING_RUNNABLE);
		runtime_leave();
	}
}

/* In a no-switch section the slice must not end, or the thread would never be preempted. */
static NOINLINE void yield_governed_or_pinned(struct rt_worker *worker)
{
	bool stays = worker->thread->noswitch || is_alone(worker, worker->proc);

	bump(worker->slices, !worker->thread->noswitch);
	if (stays) {
		processor_unlock(worker->proc);
		runtime_leave_on(worker);
	} else {
		yield_slowly(worker);
	}
}

/* The usual yield. All its calls are tail calls, so it saves no register. */
static ALWAYS_INLINE void yield(struct rt_worker *worker, struct processor *proc, bool is_biased)
{
	grt_thread *self = worker->thread, *next;

	/* Whoever retakes a processor, or grants one, revokes its bias. */
	context(!is_biased || proc->worker == worker);

	if (unlikely(self->pins || load_flag(self->flags.must_ask))) {
		yield_governed_or_pinned(worker);
		return;
	}
	bump(worker->slices, 1);
	if (unlikely(worker->slices % PERIODIC_SLICES == 0) ||
	    unlikely(!is_biased && proc->worker != worker) || !(next = queue_first_plain(proc))) {
		yield_slowly(worker);
		return;
	}
	queue_swap(proc, self, next);
	switch_to(worker, self, next, GRUNNING_RUNNABLE, is_biased);
}

static NOINLINE void yield_unbiased(struct rt_worker *worker)
{
	struct processor *proc = worker->proc;

	if (is_alone(worker, proc)) {
		bump(worker->slices, 1);
		runtime_leave_on(worker);
		return;
	}
	lock_own_processor(worker);
	yield(worker, proc, false);
}

EXPORT void grt_yield(void)
{
	struct rt_worker *worker = runtime_enter();

	if (unlikely(!worker)) {
		sched_yield();
		return;
	}

	struct processor *proc = worker->proc;

	if (bias_enter(&proc->biased_to, worker, &worker->in_processor))
		yield(worker, proc, true);
	else
		yield_unbiased(worker);
}

NOINLINE void rt_checkpoint_slowly(void)
{
	grt_thread *self = this_thread();

	if (self->noswitch || self->announced)
		return;

	struct rt_worker *worker = runtime_enter();
	struct processor *proc = lock_for_switch(worker);
	bool turn_over = proc->worker != worker || (proc->turn_over && !proc->lent_by) ||
			 load(worker->evicted);
	bool preempted = turn_over || proc->outranked;
	bool scanned = load(self->suspends) ||
		       (load(rt_state.world_stopped) && load(rt_state.world_stopper) != self);

	if (preempted || scanned) {
		if (injected(preempted ? FAULT_MISSED_PREEMPT : FAULT_MISSED_SCAN))
			gr_seam_restart_slice(task_of(self));
		rt_queue_push_self(proc, self,
				   turn_over ? GRUNNING_PUSH_YIELDED : GRUNNING_PUSH_PREEMPTED);
		rt_switch_away_slowly(worker, proc,
				      preempted ? GRUNNING_PREEMPTED : GRUNNING_RUNNABLE);
	} else { /* The monitor only wanted to know that we would answer. */
		store(worker->preempt, false);
		if (!proc->lent_by) /* A loan is brief, and serves only `next`. */
			queue_expose_next(proc);
		processor_unlock(proc);
	}
	runtime_leave();
}

EXPORT void grt_checkpoint(void)
{
	struct rt_worker *worker = this_worker();

	if (likely(worker) && unlikely(load(worker->preempt)))
		rt_checkpoint_slowly();
}
