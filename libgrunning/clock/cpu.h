/*
 * A kernel thread's CPU clock, read without a system call.
 *
 * While the thread stays on a CPU, its CPU clock is the wall clock less a fixed offset. The kernel
 * changes a word in a perf page each time it switches the thread in; when we see that, we settle:
 * ask the kernel, and take a new offset. Without the page, any long gap between two readings is
 * taken for a switch. Either way we settle every millisecond, for what a hypervisor steals.
 */
#ifndef GRUNNING_CPU_H
#define GRUNNING_CPU_H

#include "libgrunning/clock/clock.h"

#include <time.h>

struct cpu_clock {
	const uint32_t *word; /* in the perf page, or `seen` itself if there is no page */
	uint32_t seen;	      /* what it read at the last settle */
	clockid_t id;	      /* the kernel's clock, for observers */
	ticks_t offset;	      /* wall less CPU */
	ticks_t due;	      /* the wall time at which to settle regardless */
	ticks_t gap;	      /* with no page: how far each reading moves `due`; else 0 */
	ticks_t latest_due;   /* ... and how far at most */
	ticks_t written_off;  /* kernel CPU time for which no wall time passed */
	void *page;
};

/* One instant on both clocks. */
struct reading {
	ticks_t wall;
	ticks_t cpu;
};

/* Tests whether this kernel's perf page works. -EINVAL for a bad GRUNNING_CPU_CLOCK. */
int gr_cpu_init(void);
bool gr_cpu_uses_perf(void);

/* For the calling kernel thread. Returns the first reading. */
struct reading gr_cpu_open(struct cpu_clock *clock, bool want_page);
void gr_cpu_close(struct cpu_clock *clock);

/* In the child of a fork, where the page is gone and the kernel's clock restarted from zero. */
void gr_cpu_reopen(struct cpu_clock *clock, struct reading last);

struct reading gr_cpu_settle(struct cpu_clock *clock, struct reading floor);

/* From any thread. The word is no use here: it stands still while its thread is off the CPU. */
ticks_t gr_cpu_observe(const struct cpu_clock *clock);

/* Whether the offset still holds at `now`, which the caller has just read. */
static ALWAYS_INLINE bool cpu_is_settled(struct cpu_clock *clock, ticks_t now)
{
	if (unlikely(load(*clock->word) != clock->seen || now >= clock->due))
		return false;
	if (unlikely(clock->gap))
		clock->due = min64(now + clock->gap, clock->latest_due);
	return true;
}

/* A value once returned is a floor. If it was too high, the clock stands until it is true. */
static ALWAYS_INLINE ticks_t cpu_estimate(const struct cpu_clock *clock, ticks_t now, ticks_t floor)
{
	return max64(now - clock->offset, floor);
}

#endif
