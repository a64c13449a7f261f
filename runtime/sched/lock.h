/*
 * A processor's lock: a spinlock that can FAVOUR one worker, who then takes it with plain stores.
 * A locked instruction waits for the store buffer to drain, which is a fifth of a yield.
 *
 * 1. A worker that has switched many times takes the favour.
 * 2. That worker sets its `inside` word, and then checks that it is still favoured.
 * 3. Anybody else takes the spinlock, withdraws the favour, and waits until the worker is outside.
 *    membarrier(2) stands in for the fence that step 2 leaves out.
 *
 * A withdrawal costs about ten microseconds, and interrupts every CPU that runs one of our threads.
 * The number of switches in step 1 grows with the processors, so that this stays near 1% at worst.
 * Channels do the same (sync/chan.h).
 */
#ifndef GRT_LOCK_H
#define GRT_LOCK_H

#include "runtime/runtime.h"

/* Whether this kernel lets a favour be withdrawn. */
bool rt_favours_init(void);

/* Step 2. */
static ALWAYS_INLINE bool favour_use(struct worker *const *favoured, const struct worker *worker,
				     spinlock *inside)
{
	store(inside->held, 1);
	signal_fence();
	if (likely(load(*favoured) == worker))
		return true;
	spin_unlock(inside);
	return false;
}

/* Step 3, with the spinlock. `inside` is the favoured worker's word for this kind of lock. */
void rt_favour_withdraw(struct worker **favoured, const spinlock *inside);

/* Called with the lock, which it keeps, by a worker that has switched `switches` more times. */
void rt_favour_earn(struct proc *proc, struct worker *worker, unsigned switches);

static ALWAYS_INLINE void proc_lock(struct proc *proc)
{
	struct worker *worker = load(proc->favoured);

	if (worker && likely(worker == this_worker()) &&
	    favour_use(&proc->favoured, worker, &worker->inside))
		return;
	spin_lock(&proc->lock);
	if (unlikely(load(proc->favoured)))
		rt_favour_withdraw(&proc->favoured, &proc->favoured->inside);
	proc->held_by = &proc->lock;
}

/* Gives up after a short spin, since the OS may have stopped the holder. */
bool rt_proc_lock_briefly(struct proc *proc);

static ALWAYS_INLINE void proc_unlock(struct proc *proc)
{
	spin_unlock(proc->held_by);
}

static inline bool proc_is_locked(const struct proc *proc)
{
	return load(proc->held_by->held);
}

#endif
