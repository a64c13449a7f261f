/*
 * The rate controller sets the byte samplers' interval so that samples take a target share of one
 * CPU. It reads no clock and takes no lock, so the simulator in stress/ can drive it.
 */
#ifndef GRUNNING_ALLOC_RATE_CONTROLLER_H
#define GRUNNING_ALLOC_RATE_CONTROLLER_H

#include "base/compiler.h"

/* Samples a second. If the target does not pay for this many, sampling is turned off. */
#define RATE_CONTROLLER_RATE_MIN 10

#define SIZE_CLASSES 64

struct rate_controller {
	uint64_t interval; /* in bytes: 1 takes every allocation, and 0 is off for good */
	double target;
	double cost;	 /* of a sample, in nanoseconds of CPU time */
	double debt;	 /* CPU time spent beyond the target; negative if saved */
	unsigned costly; /* samples in a row after which the cost was too high */
	unsigned batch;	 /* samples between two adjustments, at most */

	int64_t adjusted_at;
	unsigned samples; /* since then */

	/* Moving sums: what was allocated in `span` nanoseconds, by log2 of the size. */
	double span;
	struct size_class {
		double count, bytes;
	} classes[SIZE_CLASSES];
};

/* `target` is a fraction above 0. Times are monotonic nanoseconds. */
void rate_controller_start(struct rate_controller *controller, double target, int64_t now);

/* After each sample. `cost` is the CPU time that it took: a wait for the CPU is not a cost. */
void rate_controller_count(struct rate_controller *controller, uint64_t size, uint64_t weight,
			   int64_t cost, int64_t now);

/* Adjusts, if that is due. Call it now and then, since a lull brings no samples. */
void rate_controller_poll(struct rate_controller *controller, int64_t now);

/*
 * Adds a reading to a moving average of costs, which starts at 0. Returns as much of the reading as
 * is believed: a hypervisor may bill its pause to whatever was running.
 */
double cost_average_add(double *average, double reading);

#endif
