/*
 * Budgets and fair shares. While any account has either, every processor's `slow_path` stays set,
 * so each pick goes through the policy hooks. Otherwise none does.
 */
#ifndef GRT_POLICY_H
#define GRT_POLICY_H

#include "runtime/core/runtime.h"

/*
 * For the monitor, at each tick. `lock_is_awaited` says whether some worker is blocked on a lock
 * that a throttled thread may hold. It makes system calls, so it is called only when that matters.
 */
void rt_policy_update(bool (*lock_is_awaited)(void));

/*
 * With the processor locked: whether a thread that was just picked may run. If not, it has been
 * throttled or queued again.
 */
bool rt_policy_admit(struct processor *proc, grt_thread *thread, bool starts_turn);

/*
 * For the housekeeping thread: cancels the waits of threads whose account has spent its limit. A
 * spent limit is noticed only at a check, and the last spender may have made none. With `sweep`,
 * this checks for every waiting thread.
 */
void rt_cancel_exhausted(bool sweep);

bool rt_is_cancelled(const grt_thread *thread);

/* Whether the thread is to stay off the processors. From any thread. */
bool rt_is_over_rate(const grt_thread *thread);

/* Before the caller takes a grt_mutex, outside the runtime. May switch. */
void rt_throttle_before_locking(void);

/* Takes a thread that was just picked off the queue, until rt_throttle_review() unthrottles it. */
void rt_throttle(struct processor *proc, grt_thread *thread);
void rt_throttle_review(bool (*lock_is_awaited)(void));
bool rt_any_throttled(void);

/* Charges the running thread's slice to its share, as the thread leaves. */
void rt_share_charge(grt_thread *self);

/* Whether the thread's share is too far ahead for it to run within another's turn. */
bool rt_share_is_ahead(const grt_thread *thread);

/* Moves the FIFO to the shared queue, and a thread of the least served share back to the FIFO. */
void rt_share_next_turn(struct processor *proc);

/* Called with the shared queue's lock. */
void rt_share_remove(grt_thread *thread);

#endif
