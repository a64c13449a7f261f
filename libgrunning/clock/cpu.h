/*
 * A kernel thread's CPU clock, read without a system call.
 *
 * While the thread stays on a CPU, its CPU clock is the wall clock less a fixed offset. When it may
 * have been off one, we settle: ask the kernel, and add the time off the CPU to the offset. We do
 * so if the word in its perf page has changed; without a page, after any long gap between two
 * readings; and in either case every millisecond, for what a hypervisor steals.
 *
 * Only the thread itself makes these calls, but for gr_cpu_observe(). All are async-signal-safe.
 */
#ifndef GRUNNING_CPU_H
#define GRUNNING_CPU_H

#include "libgrunning/clock/clock.h"
#include "libgrunning/clock/page.h"

#include <time.h>

struct cpu_clock {
	ticks_t last;	      /* the latest wall reading that was used; time goes on from it */
	uint64_t gap;	      /* a reading this long after `last` needs a closer look */
	ticks_t quick_until;  /* `due`, if the source is the counter and there is no debt */
	const uint32_t *word; /* in the perf page, or `seen` itself if there is no page */
	uint32_t seen;	      /* what it read at the last settle */
	clockid_t id;	      /* the kernel's clock, for observers */
	ticks_t offset;	      /* wall less CPU */

	ticks_t due;	      /* the wall time at which to settle regardless */
	unsigned fork_count;  /* of the process for which all this holds */
	ticks_t debt;	      /* how far ahead of the kernel's clock we are known to be */
	ticks_t written_off;  /* the kernel's clock less ours */
	ticks_t narrow_until; /* while short absences are common, `gap` is shorter */

	/* Whether a page pays, as counted since the last review. */
	struct perf_event_mmap_page *page;
	void *blank;	 /* where the last page was; see gr_page_close() */
	bool keeps_page; /* without review */
	unsigned looks;	 /* calls of gr_cpu_measure() */
	unsigned review_at;
	unsigned long_gaps; /* spent on the CPU: each is a system call that a page saves */
	uint32_t word_at_review;
	long switches_at_review;

	/* As of the last gr_cpu_queued(). */
	long preemptions, blocks;
	int64_t run_delay_ns;
};

/* One instant on both clocks. */
struct reading {
	ticks_t wall;
	ticks_t cpu;
};

/* A new wall reading, and how much of the time since `last` was not CPU time. */
struct lapse {
	ticks_t now;
	ticks_t off_cpu;
};

/* The calling thread's CPU clock in nanoseconds, by system call. */
int64_t gr_cpu_ask_kernel(void);

/* Starts the clock, without a page, at `ahead_ns` past the kernel's. Pair with gr_cpu_close(). */
void gr_cpu_open(struct cpu_clock *clock, int64_t ahead_ns);
void gr_cpu_close(struct cpu_clock *clock);

/*
 * In the child of a fork the page is gone, and the kernel's clock restarts from zero. Another
 * library's fork handler may read the clock before ours has run, so the page is set aside first.
 * gr_page_fork_count() cannot stand in for that: it needs MADV_WIPEONFORK, from Linux 4.14.
 */
void gr_cpu_before_fork(struct cpu_clock *clock);
void gr_cpu_after_fork_parent(struct cpu_clock *clock);
void gr_cpu_after_fork_child(struct cpu_clock *clock);

/* Holds a page whatever it costs, or again only while it pays. The first can take 15 ms. */
void gr_cpu_keep_page(struct cpu_clock *clock, bool keep);

/*
 * Takes a reading no earlier than `floor`, and settles if need be. Follow with cpu_commit(). CPU
 * time never goes back: if it was too high, it stands until it is true. Nor does it outrun wall
 * time, unless `may_leap`; then `off_cpu` can be negative.
 */
struct lapse gr_cpu_measure(struct cpu_clock *clock, ticks_t floor, bool may_leap);

/* How much of `off_cpu`, just measured, the thread waited for a CPU and was not blocked. */
ticks_t gr_cpu_queued(struct cpu_clock *clock, ticks_t off_cpu);

/* From any thread. The word is no use here: it stands still while its thread is off the CPU. */
ticks_t gr_cpu_observe(const struct cpu_clock *clock);

/* In this order, so that a signal handler in between finds too little time and not too much. */
static inline void cpu_commit(struct cpu_clock *clock, struct lapse lapse)
{
	store_release(clock->offset, clock->offset + lapse.off_cpu);
	store_release(clock->last, lapse.now);
}

/* Whether the offset still holds at `now`. One comparison also catches a step backwards. */
static ALWAYS_INLINE bool cpu_is_settled(const struct cpu_clock *clock, ticks_t last, ticks_t now,
					 ticks_t until)
{
	return likely((uint64_t)now - (uint64_t)last < clock->gap) && likely(now < until) &&
	       likely(load(*clock->word) == clock->seen);
}

/* Reads the counter. False if the reading is of no use, and gr_cpu_measure() is needed. */
static ALWAYS_INLINE bool cpu_read_quickly(const struct cpu_clock *clock, const struct clock *wall,
					   ticks_t *now)
{
	*now = counter_now(wall);
	return cpu_is_settled(clock, clock->last, *now, clock->quick_until);
}

#endif
