/* A processor's timers: the waits that have a deadline. All of it needs the processor's lock. */
#ifndef GRT_TIMER_H
#define GRT_TIMER_H

#include "runtime/core/lock.h"

/* A node of a pairing heap, which needs no allocation, and adds or drops a timer in O(1). */
struct wait_timer {
	int64_t deadline;
	struct wait *child;
	struct wait *sibling;
	struct wait **referrer; /* the pointer that points here */
};

/* One wait, on the waiter's stack. sync/wait.h has the protocol. */
struct wait {
	grt_thread *thread;	/* NULL for a plain pthread */
	struct processor *proc; /* whose lock guards the rest */
	bool claimed;
	int result;
	struct waiter *by; /* the link through which it was claimed, if any */
	struct wait_timer timer;
	struct wait *next_claimed;
	uint32_t woken; /* a plain pthread's futex */
};

void rt_timer_add(struct processor *proc, struct wait *wait);
void rt_timer_remove(struct processor *proc, struct wait *wait);

/* GRT_FOREVER if there are none. */
int64_t rt_timers_earliest(const struct processor *proc);

/* Wakes a bounded number of threads whose deadline has come. */
void rt_timers_fire(struct processor *proc, int64_t now);

/* Ends the wait with `result`, and makes the caller the thread's owner. False if it has ended. */
static ALWAYS_INLINE bool wait_claim(struct wait *wait, int result)
{
	context(processor_is_locked(wait->proc));

	if (unlikely(wait->claimed))
		return false;
	wait->claimed = true;
	wait->result = result;
	if (likely(wait->thread)) {
		store(wait->thread->waits_on, NULL);
		if (unlikely(wait->timer.deadline != GRT_FOREVER))
			rt_timer_remove(wait->proc, wait);
	}
	return true;
}

#endif
