/* Leaving one thread for another, with the processor's lock held and no scheduler in between. */
#ifndef GRT_SWITCH_H
#define GRT_SWITCH_H

#include "libgrunning/seam.h"
#include "runtime/core/hooks.h"
#include "runtime/core/queue.h"
#include "runtime/core/timer.h"

/* Once in this many slices, a busy worker fires its timers and counts towards the lock's bias. */
#define PERIODIC_SLICES 64

void rt_periodic_work(struct rt_worker *worker, struct processor *proc);

/* `worker` is the caller's. The processor may turn out to have been retaken. */
static ALWAYS_INLINE struct processor *lock_own_processor(struct rt_worker *worker)
{
	struct processor *proc = worker->proc;

	while (injected(FAULT_ADD_IN_RETRY) && load(proc->lock.held))
		gr_seam_add_slice(task_of(worker->thread));
	if (!bias_enter(&proc->biased_to, worker, &worker->in_processor))
		processor_lock_unbiased(proc);
	return proc;
}

/* Only for callers that respect the quantum: a thread whose slices end is never preempted. */
static ALWAYS_INLINE void end_slice(struct rt_worker *worker, struct processor *proc)
{
	bump(worker->slices, 1);
	if (unlikely(worker->slices % PERIODIC_SLICES == 0))
		rt_periodic_work(worker, proc);
}

static ALWAYS_INLINE struct processor *lock_for_switch(struct rt_worker *worker)
{
	struct processor *proc = lock_own_processor(worker);

	end_slice(worker, proc);
	return proc;
}

/* Gives a thread its first frame. */
static ALWAYS_INLINE void prepare_thread(struct processor *proc, grt_thread *thread)
{
	struct stack *stack = thread->stack = stack_warm(&proc->stacks, thread->stack);

	fiber_create(&thread->fiber, stack->low, stack_size(stack->size_class));
	thread->sp = context_make(stack->top, rt_hooks.thread_main, thread, &thread->fp_control);
	store(thread->is_new, false);
	task_set_stack(task_of(thread), stack->low, stack->top, &thread->sp, rt_context_pc);
}

/* Records any switch to a picked thread in the ledger. The caller then switches stacks. */
void rt_dispatch(struct processor *proc, grt_thread *next, enum grunning_state why);

/* For the ledger's quicker ways of doing that. */
static ALWAYS_INLINE struct task_switch switch_of(const struct rt_worker *worker, grt_thread *self,
						  grt_thread *next, unsigned why, unsigned next_was)
{
	return (struct task_switch){ worker->clock, worker->ledger, task_of(self), task_of(next),
				     why,	    next_was };
}

/* A sanitizer must hear of the new stack first, and then see the arrival's stores. */
#define ARRIVES_IN_C (WITH_ASAN || WITH_TSAN)

/* The first thing that a thread does on its own stack. */
static ALWAYS_INLINE void arrive(grt_thread *self)
{
	if (!ARRIVES_IN_C)
		return;
	fiber_arrive(&self->fiber);

	struct rt_worker *worker = this_worker();

	store(worker->thread, self);
	processor_unlock(worker->proc);
	runtime_leave_on(worker);
}

/*
 * Resumes `next` from the context `save`, and releases `lock`, by which the worker holds its
 * processor. The thread resumes outside the runtime.
 */
static ALWAYS_INLINE void resume(struct rt_worker *worker, spinlock *lock, void *save,
				 grt_thread *next, bool first_run)
{
	void *arrival = ARRIVES_IN_C ? (void *)&worker->discard.arrival : worker;

	if (ARRIVES_IN_C)
		lock = &worker->discard.lock;
	if (first_run)
		rt_context_enter(arrival, next, lock, save);
	else
		rt_context_switch(arrival, next, lock, save);
}

/* Returns when the caller runs again, outside the runtime and perhaps on another worker. */
static ALWAYS_INLINE void switch_stacks(struct rt_worker *worker, spinlock *lock, grt_thread *self,
					grt_thread *next, bool first_run)
{
	int *error = worker->errno_location;

	self->saved_errno = *error;
	*error = next->saved_errno;
	fiber_leave(&self->fiber, &next->fiber, false);
	resume(worker, lock, self, next, first_run);
	arrive(self);
}

/* Any switch to a picked thread; and the two ways of finishing one that switch_to() has begun. */
typedef void switch_fn(struct rt_worker *worker, grt_thread *next, enum grunning_state why,
		       grt_thread *self);

switch_fn rt_switch_to_any, rt_finish_account_switch, rt_finish_switch;

/*
 * For a yield or a wait, to a picked thread that has its frame. Returns as switch_stacks() does, by
 * a tail call. `is_biased` is true if the processor is known to be locked through its bias.
 */
static ALWAYS_INLINE void switch_to(struct rt_worker *worker, grt_thread *self, grt_thread *next,
				    enum grunning_state why, bool is_biased)
{
	switch (switch_quickly(switch_of(worker, self, next, why, GRUNNING_RUNNABLE))) {
	case SWITCH_DONE:
		forget_derived(worker);
		switch_stacks(worker, is_biased ? &worker->in_processor : worker->proc->held_by,
			      self, next, false);
		break;
	case SWITCH_CHANGES_CELL:
		rt_finish_account_switch(worker, next, why, self);
		break;
	case SWITCH_IS_UNUSUAL:
		rt_finish_switch(worker, next, why, self);
	}
}

/* Records a switch for a caller that has more to do before it switches stacks. */
static ALWAYS_INLINE void record_switch(struct rt_worker *worker, grt_thread *self,
					grt_thread *next, unsigned why, unsigned next_was)
{
	if (unlikely(switch_quickly(switch_of(worker, self, next, why, next_was)) != SWITCH_DONE))
		grunning_sched_finish_switch(task_of(next), why, worker->ledger);
}

/* Whether the caller, who is about to leave, can do so without rt_switch_away_slowly(). */
static ALWAYS_INLINE bool may_pick(const struct rt_worker *worker, const struct processor *proc,
				   const grt_thread *self)
{
	return likely(proc->worker == worker) && likely(!self->pins);
}

/* The successor of a thread that ends; NULL if the scheduler has to take over. */
grt_thread *rt_pick_at_end(struct rt_worker *worker, struct processor *proc);

/*
 * The caller has locked its processor, and has queued itself or begun a wait. Runs something else,
 * and returns without the lock when the caller runs again.
 */
void rt_switch_away_slowly(struct rt_worker *worker, struct processor *proc,
			   enum grunning_state why);

/* The same, but it returns outside the runtime, and has a fast path. */
static ALWAYS_INLINE void switch_away(struct rt_worker *worker, struct processor *proc,
				      grt_thread *self, enum grunning_state why)
{
	grt_thread *next = may_pick(worker, proc, self)
				   ? queue_pick_plain(proc) ?: rt_queue_pick_in_turn(proc)
				   : NULL;

	if (likely(next && next != self)) {
		if (next->is_new)
			rt_switch_to_any(worker, next, why, self);
		else
			switch_to(worker, self, next, why, false);
		return;
	}
	if (next)
		processor_unlock(proc);
	else
		rt_switch_away_slowly(worker, proc, why);
	runtime_leave();
}

/* What a checkpoint does once it has seen the flag. Called outside the runtime. */
void rt_checkpoint_slowly(void);

#endif
