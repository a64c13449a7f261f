/* Passing a processor from one worker to another. Callers hold the processor's lock. */
#ifndef GRT_HANDOFF_H
#define GRT_HANDOFF_H

#include "runtime/core/runtime.h"

/*
 * These give the processor away, and return the worker to pass to rt_worker_wake(), best after
 * unlocking.
 */

/* To the worker of a bound thread that was just picked. */
struct rt_worker *rt_grant_bound(struct processor *proc, grt_thread *thread);

/* To whoever can run its next thread. NULL, with nothing changed, if no worker can be had. */
struct rt_worker *rt_hand_off(struct processor *proc);

/* Back to the worker that lent it, which is awake. */
void rt_loan_return(struct processor *proc);

/* Makes the rt_hand_off() that follows a loan. */
void rt_loan_begin(struct processor *proc);

/* What the monitor asked of a worker's last thread does not hold for its next. */
static inline void clear_requests(struct rt_worker *worker)
{
	store(worker->preempt, false);
	store(worker->evicted, false);
}

/* A worker that lent its processor needs it back only while it runs the same thread. */
static inline void rt_loan_forget(struct processor *proc, const struct rt_worker *worker)
{
	if (proc->lent_by == worker)
		store(proc->lent_by, NULL);
}

/*
 * Like rt_switch_away_slowly(), but the worker stays with its thread: it gives up the processor,
 * and sleeps on the thread's stack until the thread is picked again. Safe in our signal handler.
 */
void rt_sleep_bound(struct rt_worker *worker, struct processor *proc, enum grunning_state why);

/* The thread that was last preempted by force, or NULL. A hint. */
grt_thread *rt_last_preempted(void);

#endif
