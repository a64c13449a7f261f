/* Cutting an interval of time into equal steps. */
#ifndef GRUNNING_TRACE_BINS_H
#define GRUNNING_TRACE_BINS_H

#include "base/compiler.h"

#define BINS_MAX 1000000

/* They begin at a multiple of the step. Only the last is shorter, so that it ends at `end`. */
struct bins {
	int64_t start, end, step;
	size_t count;
};

/* The least of 1, 2, 5, 10, 20... that is at least `least`. */
static inline int64_t round_step(int64_t least)
{
	for (int64_t power = 1;; power *= 10) {
		if (least <= power)
			return power;
		if (least <= 2 * power)
			return 2 * power;
		if (least <= 5 * power || power > INT64_MAX / 10)
			return 5 * power;
	}
}

/* With a `step` of 0, it is a round one that makes about `wanted` bins or fewer. */
static inline struct bins bins_over(int64_t start, int64_t end, int64_t step, int wanted)
{
	struct bins bins = { .end = max64(end, start + 1) };

	bins.step = step ? step : round_step((bins.end - start - 1) / wanted + 1);
	bins.start = start - start % bins.step;
	bins.count = (bins.end - bins.start - 1) / bins.step + 1;
	return bins;
}

static inline size_t bin_of(const struct bins *bins, int64_t time)
{
	return min64((time - bins->start) / bins->step, bins->count - 1);
}

static inline int64_t bin_start(const struct bins *bins, size_t bin)
{
	return bins->start + (int64_t)bin * bins->step;
}

static inline int64_t bin_end(const struct bins *bins, size_t bin)
{
	return bin + 1 < bins->count ? bin_start(bins, bin + 1) : bins->end;
}

/* How much of an interval is in a bin. */
static inline int64_t bin_overlap(const struct bins *bins, size_t bin, int64_t start, int64_t end)
{
	return min64(end, bin_end(bins, bin)) - max64(start, bin_start(bins, bin));
}

#endif
