/* The monitor's help for workers that are blocked on a lock which a parked thread holds. */
#ifndef GRT_LOCKS_H
#define GRT_LOCKS_H

#include "runtime/runtime.h"

/*
 * Has the likely holder run next on the blocked worker's processor. True if the worker will make
 * way by itself; otherwise the caller takes the processor.
 */
bool rt_hurry_lock_holder(struct proc *proc, struct worker *blocked);

/* Whether any thread is blocked on a futex without having announced it. */
bool rt_any_worker_awaits_a_lock(void);

#endif
