/*
 * The governor sets the pickers' interval so that samples take a target share of one CPU. It reads
 * no clock and takes no lock, so the simulator in stress/ can drive it.
 */
#ifndef GRUNNING_ALLOC_GOVERNOR_H
#define GRUNNING_ALLOC_GOVERNOR_H

#include "base/compiler.h"

/* Samples a second. If the target does not pay for this many, the governor turns sampling off. */
#define GOVERNOR_RATE_MIN 10

#define SIZE_CLASSES 64

struct governor {
	uint64_t interval; /* in bytes: 1 takes every allocation, and 0 is off for good */
	double target;
	double cost;	/* of a sample, in nanoseconds of CPU time */
	double debt;	/* CPU time spent beyond the target; negative if saved */
	unsigned dear;	/* samples in a row after which the cost was too high */
	unsigned batch; /* samples between two adjustments, at most */

	int64_t adjusted_at;
	unsigned samples; /* since then */

	/* Moving sums: what was allocated in `span` nanoseconds, by log2 of the size. */
	double span;
	struct size_class {
		double count, bytes;
	} classes[SIZE_CLASSES];
};

/* `target` is a fraction above 0. Times are monotonic nanoseconds. */
void governor_start(struct governor *governor, double target, int64_t now);

/* After each sample. `cost` is the CPU time that it took: a wait for the CPU is not a cost. */
void governor_count(struct governor *governor, uint64_t size, uint64_t weight, int64_t cost,
		    int64_t now);

/* Adjusts, if that is due. Call it now and then, since a lull brings no samples. */
void governor_poll(struct governor *governor, int64_t now);

/*
 * Adds a reading to a moving average of costs, which starts at 0. Returns as much of the reading as
 * is believed: a hypervisor may bill its pause to whatever was running.
 */
double cost_average_add(double *average, double reading);

#endif
