/*
 * Counts of durations, by powers of two nanoseconds. One writer, and any number of readers.
 *
 * Each sample is counted when the next one arrives. An address that depends on a clock read just
 * made holds up the loads behind it, which would be a sixth of a yield.
 */
#ifndef GRUNNING_HISTOGRAM_H
#define GRUNNING_HISTOGRAM_H

#include "libgrunning/clock/clock.h"

#include <grunning/grunning.h>

struct histogram {
	ticks_t latest; /* in `sum`, but not yet in `count`; at first a 0 that is no sample */
	ticks_t sum;
	int64_t count[GRUNNING_BUCKETS];
};

static ALWAYS_INLINE size_t histogram_bucket(ticks_t ticks)
{
	uint64_t scaled; /* nanoseconds, times 2^32 */

	/* The number of significant bits. With a 1 put behind them, 0 is no special case. */
	if (likely(!__builtin_mul_overflow((uint64_t)ticks, gr_clock.ns_per_tick, &scaled)))
		return 63 - (unsigned)__builtin_clzll(scaled >> 31 | 1);
	return min64(64 - __builtin_clzll(ticks_to_ns(ticks)), GRUNNING_BUCKETS - 1);
}

static ALWAYS_INLINE void histogram_add(struct histogram *histogram, ticks_t ticks)
{
	size_t bucket = histogram_bucket(histogram->latest);

	store(histogram->latest, ticks);
	bump(histogram->sum, ticks);
	bump_release(histogram->count[bucket], 1); /* Pairs with histogram_read(). */
}

/* Adds to `total`. While the writer is busy, this may miss samples, but counts none twice. */
static inline void histogram_read(const struct histogram *histogram,
				  struct grunning_histogram *total)
{
	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
		total->count[bucket] += load_acquire(histogram->count[bucket]);
	total->count[histogram_bucket(load(histogram->latest))]++;
	total->count[0]--;
	total->sum_ns += ticks_to_ns(load(histogram->sum));
}

#endif
