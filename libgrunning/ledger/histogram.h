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

/* A sample's nanoseconds times 2^32 take two words. Its slot is a magnitude_code() of one. */
#define CODES 65

struct histogram {
	size_t latest; /* the slot of the sample that is in `sum`, and not yet in `count` */
	ticks_t sum;
	int64_t count[2 * CODES];
};

/* The number of significant bits in the nanoseconds. */
static inline size_t histogram_bucket(ticks_t ticks)
{
	int64_t nanos = ticks_to_ns(ticks);

	return nanos ? min64(64 - __builtin_clzll(nanos), GRUNNING_BUCKETS - 1) : 0;
}

static ALWAYS_INLINE void histogram_add(struct histogram *histogram, ticks_t ticks,
					const struct clock *clock)
{
	size_t slot, before;

	bump(histogram->sum, ticks);
	if (likely((uint64_t)ticks < clock->short_limit))
		slot = magnitude_code(ticks * clock->ns_per_tick);
	else /* in steps that need no more registers than the other way */
		slot = CODES +
		       magnitude_code(min64(ticks >> 16, (int64_t)load(clock->short_limit) - 1) *
					      clock->ns_per_tick >>
				      48);
	before = histogram->latest;
	store(histogram->latest, slot);
	bump_release(histogram->count[before], 1); /* Pairs with histogram_read(). */
}

static inline size_t bucket_of_slot(size_t slot)
{
	int64_t bit = slot < CODES ? highest_bit_of(slot) : 64 + highest_bit_of(slot - CODES);

	return min64(max64(bit - 31, 0), GRUNNING_BUCKETS - 1);
}

/* Adds to `total`. While the writer is busy, this may miss samples, but counts none twice. */
static inline void histogram_read(const struct histogram *histogram,
				  struct grunning_histogram *total)
{
	for (size_t slot = 0; slot < ARRAY_SIZE(histogram->count); slot++)
		total->count[bucket_of_slot(slot)] += load_acquire(histogram->count[slot]);
	total->count[bucket_of_slot(load(histogram->latest))]++;
	total->count[bucket_of_slot(0)]--; /* The first `latest` was no sample. */
	total->sum_ns += ticks_to_ns(load(histogram->sum));
}

#endif
