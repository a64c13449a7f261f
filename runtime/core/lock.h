/*
 * A processor's lock: a spinlock that can be biased towards one worker, which then takes it with
 * plain stores. An atomic instruction drains the store buffer, which costs a fifth of a yield.
 *
 * 1. A worker that has switched many times biases the lock towards itself.
 * 2. To lock, that worker sets its `in_processor` word, and then checks that the bias still holds.
 * 3. Anybody else takes the spinlock, revokes the bias, and waits until that word is clear.
 *    membarrier(2) replaces the fence that step 2 leaves out.
 *
 * A revocation costs about ten microseconds, and interrupts every CPU that runs one of our threads.
 * The number of switches in step 1 grows with the processors, so that this stays near 1% at worst.
 * Channels do the same (sync/chan.h).
 */
#ifndef GRT_LOCK_H
#define GRT_LOCK_H

#include "runtime/core/runtime.h"

/* Whether this kernel has the membarrier(2) that revocation needs. */
bool rt_bias_init(void);

/* Step 2. */
static ALWAYS_INLINE bool bias_enter(struct rt_worker *const *biased_to,
				     const struct rt_worker *worker, spinlock *inside)
{
	store(inside->held, 1);
	signal_fence();
	if (likely(load_flag(*biased_to) == worker))
		return true;
	spin_unlock(inside);
	return false;
}

/* Step 3, with the spinlock. `inside` is the biased worker's word for this kind of lock. */
void rt_bias_revoke(struct rt_worker **biased_to, const spinlock *inside);

/* Step 1. Called with the lock, which it keeps, after `switches` more switches. */
void rt_bias_count(struct processor *proc, struct rt_worker *worker, unsigned switches);

static ALWAYS_INLINE void processor_lock_unbiased(struct processor *proc)
{
	spin_lock(&proc->lock);
	if (unlikely(load(proc->biased_to)))
		rt_bias_revoke(&proc->biased_to, &proc->biased_to->in_processor);
	proc->held_by = &proc->lock;
}

/* `worker` is the caller's, or NULL. */
static ALWAYS_INLINE void processor_lock_by(struct rt_worker *worker, struct processor *proc)
{
	if (unlikely(!worker) || unlikely(load_flag(proc->biased_to) != worker) ||
	    !bias_enter(&proc->biased_to, worker, &worker->in_processor))
		processor_lock_unbiased(proc);
}

static ALWAYS_INLINE void processor_lock(struct processor *proc)
{
	processor_lock_by(this_worker(), proc);
}

/* Gives up after a short spin, since the OS may have stopped the holder. */
bool rt_processor_trylock(struct processor *proc);

static ALWAYS_INLINE void processor_unlock(struct processor *proc)
{
	spin_unlock(proc->held_by);
}

static inline bool processor_is_locked(const struct processor *proc)
{
	return load(proc->held_by->held);
}

#endif
