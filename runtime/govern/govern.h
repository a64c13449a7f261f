/*
 * Budgets and fair shares. While any account has either, the monitor keeps every processor's
 * `attention` raised, and so each pick comes through here. Other programs never do.
 */
#ifndef GRT_GOVERN_H
#define GRT_GOVERN_H

#include "runtime/runtime.h"

/* For the monitor, at each tick. */
void rt_govern(void);

/*
 * For the keeper: ends the waits of threads whose account has spent its limit. A limit is found
 * spent only when somebody asks, and its last spender may not have; a sweep asks for all who wait.
 */
void rt_cancel_exhausted(bool sweep);

bool rt_is_cancelled(const grt_thread *thread);

/*
 * Throttling.
 */

/* Whether the thread is to stay off the processors. From any thread. */
bool rt_is_over_rate(const grt_thread *thread);

/* Before the caller takes a grt_mutex, outside the runtime. May switch. */
void rt_throttle_before_locking(void);

/* Holds a thread that was just picked, until the monitor lets it go. */
void rt_throttle(struct proc *proc, grt_thread *thread);
void rt_throttle_review(void);
bool rt_any_throttled(void);

/*
 * Fair shares. Threads wait for their turn in one queue for all processors, with a list for each
 * weighted account. It stands in for a processor as their `queued_on`; its lock comes after theirs.
 */

extern HIDDEN struct proc rt_shared;

/* For a thread that was just picked, and then for that thread as it leaves. */
void rt_share_open_slice(grt_thread *thread);
void rt_share_charge(grt_thread *self);

/* Whether others are owed so much that the thread may not run within another's turn. */
bool rt_share_is_ahead(const grt_thread *thread);

/* Moves the FIFO to the shared queue, and brings the thread that is owed most to its front. */
void rt_share_next_turn(struct proc *proc);

/* Called with the shared queue's lock. */
void rt_share_remove(grt_thread *thread);

static ALWAYS_INLINE bool is_governed(void)
{
	return load(rt_state.budgeted) || load(rt_state.weighted) || load(rt_shared.length);
}

#endif
