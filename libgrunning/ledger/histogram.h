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

/*
 * Slots are numbered by the highest bit of the nanoseconds times 2^32, so all those up to
 * FIRST_SLOT are under a nanosecond.
 */
#define FIRST_SLOT 31

struct histogram {
	size_t latest; /* the slot of the sample that is in `sum`, not yet in `count`; at first, of
			  none */
	ticks_t sum;
	int64_t count[FIRST_SLOT + GRUNNING_BUCKETS];
};

/* The number of significant bits in the nanoseconds. */
static inline size_t histogram_bucket(ticks_t ticks)
{
	int64_t nanos = ticks_to_ns(ticks);

	return nanos ? min64(64 - __builtin_clzll(nanos), GRUNNING_BUCKETS - 1) : 0;
}

/* `is_short` says that the ticks are below gr_clock.short_limit, and so can be scaled in one word.
 */
static ALWAYS_INLINE void histogram_add(struct histogram *histogram, ticks_t ticks, bool is_short)
{
	size_t slot = histogram->latest;

	bump(histogram->sum, ticks);
	if (is_short || likely((uint64_t)ticks < gr_clock.short_limit))
		store(histogram->latest, highest_bit(ticks * gr_clock.ns_per_tick));
	else
		store(histogram->latest, FIRST_SLOT + histogram_bucket(ticks));
	bump_release(histogram->count[slot], 1); /* Pairs with histogram_read(). */
}

/* Adds to `total`. While the writer is busy, this may miss samples, but counts none twice. */
static inline void histogram_read(const struct histogram *histogram,
				  struct grunning_histogram *total)
{
	for (int slot = 0; slot < FIRST_SLOT + GRUNNING_BUCKETS; slot++)
		total->count[max64(slot - FIRST_SLOT, 0)] += load_acquire(histogram->count[slot]);
	total->count[max64((int64_t)load(histogram->latest) - FIRST_SLOT, 0)]++;
	total->count[0]--;
	total->sum_ns += ticks_to_ns(load(histogram->sum));
}

#endif
