/*
 * The runtime's side of the policy, beyond the run queue: stops, inheritance, and the balance of
 * shares between processors. libgrunning/control/ makes the decisions.
 */
#ifndef GRT_POLICY_H
#define GRT_POLICY_H

#include "runtime/core/runtime.h"

/* For a thread that is about to wait, if either of its flags says that it may be cancelled. */
bool rt_wait_is_cancelled(grt_thread *self);

/* For the housekeeping thread: ends the waits in stopped accounts. Returns how soon to call again.
 */
int64_t rt_wake_stopped(void);

/* Whether a stop or a rate may yet make a thread runnable. */
bool rt_policy_may_wake(void);
bool rt_any_throttled(void);

/*
 * Lets `holder` run in the turns of `waiter`, which is NULL for a plain pthread; and likewise
 * whoever the holder waits for. That lasts until it holds no grt_mutex, or for one slice. Takes
 * processors' locks.
 */
void rt_inherit(grt_thread *holder, const grt_thread *waiter);

/* The same for a holder that is neither queued nor running. Takes none. True if it gains by it. */
bool rt_inherit_quietly(grt_thread *holder, const grt_thread *waiter);

/* Before the caller takes a grt_mutex, outside the runtime. May switch. */
void rt_throttle_before_locking(grt_thread *self);

/* For the monitor, at each tick: moves threads from one processor to another. */
void rt_balance(int64_t now);

#endif
