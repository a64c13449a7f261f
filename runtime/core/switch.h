/* Leaving one thread for another, with the processor's lock held and no scheduler in between. */
#ifndef GRT_SWITCH_H
#define GRT_SWITCH_H

#include "libgrunning/seam.h"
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
		gr_seam_add_slice(worker->thread->task);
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
void rt_thread_prepare(struct processor *proc, grt_thread *thread);

/* Records the switch to a picked thread in the ledger. The caller then switches stacks. */
static ALWAYS_INLINE void dispatch(struct rt_worker *worker, struct processor *proc,
				   grt_thread *next, enum grunning_state why)
{
	if (unlikely(!next->sp))
		rt_thread_prepare(proc, next);
	__builtin_prefetch(next->sp); /* The loads overlap with the accounting. */
	__builtin_prefetch((char *)next->sp + CACHE_LINE);
	store(next->worker, worker);
	grunning_switch(next->task, why);
}

/* The first thing that a thread does on its own stack. */
static ALWAYS_INLINE void arrive(struct rt_worker *worker, grt_thread *self)
{
	fiber_arrive(&self->fiber);
	store(worker->thread, self);
	processor_unlock(worker->proc);
}

/* Returns when the caller runs again, with the worker that then runs it. */
static ALWAYS_INLINE struct rt_worker *switch_stacks(struct rt_worker *worker, grt_thread *self,
						     void *sp, struct sanitizer_fiber *fiber,
						     bool first_run)
{
	int saved_errno = *worker->errno_location;

	store(self->worker, NULL);
	fiber_leave(&self->fiber, fiber, false);
	worker = (first_run ? rt_context_enter : rt_context_switch)(&self->sp, sp, worker);
	arrive(worker, self);
	*worker->errno_location = saved_errno;
	return worker;
}

static ALWAYS_INLINE struct rt_worker *switch_to(struct rt_worker *worker, struct processor *proc,
						 grt_thread *self, grt_thread *next,
						 enum grunning_state why)
{
	dispatch(worker, proc, next, why);
	return switch_stacks(worker, self, next->sp, &next->fiber, false);
}

/* Whether the caller, who is about to leave, can do so without rt_switch_away_slowly(). */
static ALWAYS_INLINE bool may_pick(const struct rt_worker *worker, const struct processor *proc,
				   const grt_thread *self)
{
	return likely(proc->worker == worker) && likely(!self->pins);
}

/* The successor of a thread that ends; NULL if the scheduler has to take over. */
grt_thread *rt_pick_at_end(struct rt_worker *worker, struct processor *proc);

void rt_switch_away_slowly(struct rt_worker *worker, struct processor *proc,
			   enum grunning_state why);

/*
 * The caller has locked its processor, and has queued itself or begun a wait. Runs something else,
 * and returns without the lock when the caller runs again.
 */
static ALWAYS_INLINE void switch_away(struct rt_worker *worker, struct processor *proc,
				      grt_thread *self, enum grunning_state why)
{
	grt_thread *next = may_pick(worker, proc, self) ? queue_pick_plain(proc) : NULL;

	if (unlikely(!next || next == self)) {
		if (next)
			processor_unlock(proc);
		else
			rt_switch_away_slowly(worker, proc, why);
		return;
	}
	switch_to(worker, proc, self, next, why);
}

/* What a checkpoint does once it has seen the flag. Called outside the runtime. */
void rt_checkpoint_slowly(void);

#endif
