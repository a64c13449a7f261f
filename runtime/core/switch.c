/* Yields, checkpoints, and every switch that is not the plain one in switch.h. */
#include "runtime/core/switch.h"

#include "runtime/core/handoff.h"
#include "runtime/core/hooks.h"

void rt_thread_prepare(struct processor *proc, grt_thread *thread)
{
	struct stack *stack = thread->stack = stack_warm(&proc->stacks, thread->stack);

	fiber_create(&thread->fiber, stack->low, stack_size(stack->size_class));
	thread->sp = context_make(stack->top, rt_hooks.thread_main, thread, thread->fp_control);
	grunning_task_set_stack(thread->task, stack->low, stack->top, &thread->sp, rt_context_pc);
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
	return prepare_to_leave(worker, proc) ? queue_pick_plain(proc) : NULL;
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
	if (next) {
		switch_to(worker, proc, self, next, why);
	} else {
		grunning_switch(NULL, why);
		switch_stacks(worker, self, worker->scheduler_sp, &worker->fiber, false);
	}
}

/* Whether a yield would find nothing to do. The monitor makes up for stale hints. */
static ALWAYS_INLINE bool is_alone(const struct rt_worker *worker, const struct processor *proc)
{
	return !load(proc->length) && !load(proc->next) && !load(worker->preempt) &&
	       !load(proc->slow_path) && !load(worker->thread->flags.must_ask) &&
	       (worker->slices + 1) % PERIODIC_SLICES;
}

static NOINLINE void yield_slowly(struct rt_worker *worker, struct processor *proc,
				  grt_thread *self)
{
	if (load(self->flags.governed) && may_pick(worker, proc, self) && !load(worker->preempt) &&
	    rt_queue_pair(proc, self)) {
		grt_thread *next = queue_swap_plain(proc, self);

		if (next) {
			switch_to(worker, proc, self, next, GRUNNING_RUNNABLE);
			return;
		}
		if (!proc->length) {
			processor_unlock(proc);
			return;
		}
	}
	rt_queue_push_self(proc, self, GRUNNING_PUSH_YIELDED);
	rt_switch_away_slowly(worker, proc, GRUNNING_RUNNABLE);
}

static int yield_to_next(void *arg, UNUSED void *b, UNUSED void *c, UNUSED int64_t d)
{
	struct rt_worker *worker = arg;
	grt_thread *self = worker->thread;
	struct processor *proc = lock_for_switch(worker);
	grt_thread *next = may_pick(worker, proc, self) && likely(!load(self->flags.must_ask))
				   ? queue_swap_plain(proc, self)
				   : NULL;

	if (likely(next)) {
		runtime_leave_on(switch_to(worker, proc, self, next, GRUNNING_RUNNABLE));
		return 0;
	}
	yield_slowly(worker, proc, self);
	runtime_leave();
	return 0;
}

EXPORT void grt_yield(void)
{
	struct rt_worker *worker = runtime_enter();

	if (unlikely(!worker)) {
		sched_yield();
	} else if (unlikely(is_alone(worker, worker->proc))) {
		bump(worker->slices, 1);
		runtime_leave_on(worker);
	} else if (unlikely(worker->thread->noswitch)) {
		runtime_leave_on(worker);
	} else {
		rt_call_switching(worker, NULL, NULL, 0, yield_to_next);
	}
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
			gr_seam_restart_slice(self->task);
		rt_queue_push_self(proc, self,
				   turn_over ? GRUNNING_PUSH_YIELDED : GRUNNING_PUSH_PREEMPTED);
		rt_switch_away_slowly(worker, proc,
				      preempted ? GRUNNING_PREEMPTED : GRUNNING_RUNNABLE);
	} else { /* The flag was meant for an earlier thread. */
		store(worker->preempt, false);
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
