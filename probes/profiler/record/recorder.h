/*
 * The recorder joins the stages: it chooses and starts a sampler, follows processes, and takes each
 * sample through the unwinder into a profile. It has no thread of its own; its owner polls it.
 *
 * Each part calls only those after it:
 *
 *   recorder.c     the loop, and the end of a window
 *   sources.c      chooses a sampler, and reads its buffers
 *   process.c      follows processes, and unwinds their samples
 *   allocations.c  what is particular to allocation samples
 *   aggregator.c   finds the window and the profile that a sample belongs to
 *   aggregate.c    symbolizes the sample, and adds it to that profile
 */
#ifndef GRUNNING_RECORD_RECORDER_H
#define GRUNNING_RECORD_RECORDER_H

#include "probes/profiler/record/aggregator.h"

struct recorder;

/*
 * Starts sampling. `why` says which sampler was chosen and why, or why none works. Pair with
 * recorder_stop().
 */
int recorder_start(struct recorder **out, const struct recorder_options *options,
		   struct problem *why);

/*
 * Waits, for `timeout_ns` at most, until there is work or `fd` is readable, and does the work. Call
 * it in a loop. Returns whether `fd` is readable.
 */
bool recorder_poll(struct recorder *recorder, int fd, int64_t timeout_ns);

struct recorder_totals recorder_totals(const struct recorder *recorder);

/* Hands over the oldest window, if all its samples are in. */
bool recorder_take(struct recorder *recorder, struct finished_window *finished);

/* Stops sampling and ends the last window. Take the windows that are left, and then destroy it. */
void recorder_stop(struct recorder *recorder);
void recorder_destroy(struct recorder *recorder);

#endif
