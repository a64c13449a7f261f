/* A processor's timers: the waits that have a deadline. All of it needs the processor's lock. */
#ifndef GRT_TIMER_H
#define GRT_TIMER_H

#include "runtime/runtime.h"

struct wait;

/* A node of a pairing heap, which needs no allocation, and adds or drops a timer in O(1). */
struct timer {
	int64_t deadline;
	struct wait *child;
	struct wait *sibling;
	struct wait **referrer; /* the pointer that points here */
};

void rt_timer_add(struct proc *proc, struct wait *wait);
void rt_timer_remove(struct proc *proc, struct wait *wait);

/* GRT_FOREVER if there are none. */
int64_t rt_timers_earliest(const struct proc *proc);

/* Moves a bounded number of threads whose deadline has come to the urgent lane. */
void rt_timers_fire(struct proc *proc, int64_t now);

#endif
