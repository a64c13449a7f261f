/*
 * Samples one thread's allocations, and gives each a weight whose expectation is its size.
 *
 * The bytes that the thread allocates are laid end to end and cut into intervals. In each interval
 * one byte is drawn at random, and the allocation that holds it stands for the whole interval. So
 * no period in the program can keep step with the samples, as it can with every nth allocation. An
 * allocation as large as the interval is always sampled and stands for itself, so a rare huge one
 * is neither missed nor multiplied.
 */
#ifndef GRUNNING_ALLOC_BYTE_SAMPLER_H
#define GRUNNING_ALLOC_BYTE_SAMPLER_H

#include "base/compiler.h"
#include "probes/profiler/alloc/random.h"

#include <stdbool.h>

struct byte_sampler {
	uint64_t left; /* bytes before the drawn one, or once that is past, before the end */
	uint64_t rest; /* bytes from the drawn one to the end; 0 once it is past */
	uint64_t interval;
	uint64_t random;
};

/* If this is false, call byte_sampler_weigh(). */
static ALWAYS_INLINE bool byte_sampler_passes(struct byte_sampler *bytes, uint64_t size)
{
	if (unlikely(size > bytes->left))
		return false;
	bytes->left -= size;
	return true;
}

/*
 * Abandons the current interval. Whether this is called must not depend on what has been sampled
 * in it: to give up only on intervals that had yielded nothing would lose bytes.
 */
static inline void byte_sampler_restart(struct byte_sampler *bytes, uint64_t interval)
{
	bytes->interval = interval;
	bytes->left = random_below(&bytes->random, interval);
	bytes->rest = interval - bytes->left;
}

/* The bytes that this allocation stands for, or 0. New intervals have the length `next`. */
static inline uint64_t byte_sampler_weigh(struct byte_sampler *bytes, uint64_t size, uint64_t next)
{
	uint64_t weight = 0;

	while (size < bytes->interval) {
		if (byte_sampler_passes(bytes, size))
			return weight;
		size -= bytes->left;
		if (bytes->rest) {
			weight += bytes->interval;
			bytes->left = bytes->rest;
			bytes->rest = 0;
		} else {
			byte_sampler_restart(bytes, next);
		}
	}
	byte_sampler_restart(bytes, next);
	return weight + size;
}

#endif
