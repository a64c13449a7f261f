/* The wall clock: ticks of the cheapest source that can be trusted, made never to go back. */
#ifndef GRUNNING_CLOCK_H
#define GRUNNING_CLOCK_H

#include "base/atomic.h"
#include "base/counter.h"
#include "libgrunning/seam.h"

/* The rates are frozen at start-up, so equal ticks always convert to equal nanoseconds. */
struct clock {
	ticks_t skew;	       /* the sum of all the source's steps backwards */
	uint64_t ns_per_tick;  /* times 2^32 */
	uint64_t ticks_per_ns; /* times 2^32 */
	uint64_t short_limit;  /* fewer ticks than this, times `ns_per_tick`, fit in a word */
	bool counter;	       /* the CPU's counter, or else CLOCK_MONOTONIC */

	/* Not the clock's. They are here since switches, and other processes, read this line. */
	unsigned hooks_set; /* see ledger/hooks.h */
	uint32_t processors;
} CACHE_ALIGNED;

extern HIDDEN struct clock gr_clock;

/* Picks the source and measures its rate. -EINVAL for a bad GRUNNING_CLOCK. */
int gr_clock_init(void);

ticks_t gr_clock_fallback(void);

/* A reading that is at least `floor` and not older than the caller's earlier loads. */
ticks_t gr_clock_at_least(ticks_t floor);

/* May be a little behind a reading that the caller has seen; see gr_clock_at_least(). */
static ALWAYS_INLINE ticks_t clock_now(void)
{
	/* The skew comes first: a new skew with a reading from before the step would leap ahead. */
	ticks_t skew = load_acquire(gr_clock.skew);

	return skew + (likely(gr_clock.counter) ? counter_read() : gr_clock_fallback());
}

/*
 * clock_now() if the source is the counter, in two instructions fewer. With a skew that is newer
 * than the reading it leaps ahead, so the caller must distrust a long gap.
 */
static ALWAYS_INLINE ticks_t counter_now(const struct clock *wall)
{
	ticks_t ticks = counter_read();

	__asm__("" : "+r"(ticks)); /* or the sum goes to another register, and takes a move */
	return ticks + (WITH_TSAN ? load(wall->skew) : wall->skew);
}

static ALWAYS_INLINE ticks_t clock_not_before(ticks_t floor)
{
	ticks_t now = clock_now();

	return likely(now >= floor) ? now : gr_clock_at_least(floor);
}

static ALWAYS_INLINE int64_t ticks_to_ns(ticks_t ticks)
{
	return (int64_t)(((unsigned __int128)(uint64_t)ticks * gr_clock.ns_per_tick) >> 32);
}

static inline ticks_t ns_to_ticks(int64_t nanos)
{
	return (ticks_t)(((unsigned __int128)(uint64_t)nanos * gr_clock.ticks_per_ns) >> 32);
}

#endif
