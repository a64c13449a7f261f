/*
 * Picks one thread's allocations, and gives each a weight whose expectation is its size.
 *
 * The bytes that the thread allocates are laid end to end and cut into intervals. In each interval
 * one byte is drawn at random, and the allocation that holds it stands for the whole interval. So
 * no period in the program can keep step with the samples, as it can with every nth allocation. An
 * allocation as large as the interval is always picked and stands for itself, so a rare huge one is
 * neither missed nor multiplied.
 */
#ifndef GRUNNING_ALLOC_PICKER_H
#define GRUNNING_ALLOC_PICKER_H

#include "base/compiler.h"
#include "probes/profiler/alloc/random.h"

#include <stdbool.h>

struct picker {
	uint64_t left; /* bytes before the drawn one, or once that is past, before the end */
	uint64_t rest; /* bytes from the drawn one to the end; 0 once it is past */
	uint64_t interval;
	uint64_t random;
};

/* If this is false, call picker_weigh(). */
static ALWAYS_INLINE bool picker_passes(struct picker *picker, uint64_t size)
{
	if (unlikely(size > picker->left))
		return false;
	picker->left -= size;
	return true;
}

/*
 * Abandons the current interval. Whether this is called must not depend on what has been picked
 * in it: to give up only on intervals that had yielded nothing would lose bytes.
 */
static inline void picker_restart(struct picker *picker, uint64_t interval)
{
	picker->interval = interval;
	picker->left = random_below(&picker->random, interval);
	picker->rest = interval - picker->left;
}

/* The bytes that this allocation stands for, or 0. New intervals have the length `next`. */
static inline uint64_t picker_weigh(struct picker *picker, uint64_t size, uint64_t next)
{
	uint64_t weight = 0;

	while (size < picker->interval) {
		if (picker_passes(picker, size))
			return weight;
		size -= picker->left;
		if (picker->rest) {
			weight += picker->interval;
			picker->left = picker->rest;
			picker->rest = 0;
		} else {
			picker_restart(picker, next);
		}
	}
	picker_restart(picker, next);
	return weight + size;
}

#endif
