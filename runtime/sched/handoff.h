/* Passing a processor from one worker to another. Callers hold the processor's lock. */
#ifndef GRT_HANDOFF_H
#define GRT_HANDOFF_H

#include "runtime/runtime.h"

/*
 * These give the processor away, and return the worker to pass to rt_worker_wake(), best after
 * unlocking.
 */

/* To the worker of a bound thread that was just picked. */
struct worker *rt_grant_bound(struct proc *proc, grt_thread *thread);

/* To whoever can run its next thread. NULL, with nothing changed, if no worker can be had. */
struct worker *rt_hand_off(struct proc *proc);

/* Back to the stray that lent it, which is awake. */
void rt_loan_return(struct proc *proc);

void rt_worker_wake(struct worker *worker);

/* What the monitor asked of a worker's last thread does not hold for its next. */
static inline void clear_requests(struct worker *worker)
{
	store(worker->preempt, false);
	store(worker->evicted, false);
}

/* A stray that leaves its thread will not be wanting the processor back. */
static inline void rt_loan_forget(struct proc *proc, const struct worker *stray)
{
	if (proc->lender == stray)
		proc->lender = NULL;
}

/*
 * Like switch_away(), but the worker stays with its thread: it gives up the processor, and sleeps
 * on the thread's stack until the thread is picked again. Safe in our signal handler.
 */
void rt_sleep_bound(struct worker *worker, struct proc *proc, enum grunning_state why);

/* The thread that forced preemption parked last, or NULL. A hint. */
grt_thread *rt_parked_last(void);

#endif
