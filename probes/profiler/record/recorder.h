/*
 * The recorder joins the stages: it chooses and starts a sampler, follows processes, and takes each
 * sample through the unwinder into a profile. It has no thread of its own; its owner turns it.
 */
#ifndef GRUNNING_RECORD_RECORDER_H
#define GRUNNING_RECORD_RECORDER_H

#include "probes/profiler/record/door.h"
#include "probes/profiler/record/kinds.h"
#include "probes/profiler/record/tally.h"
#include "probes/profiler/sample/check.h"

#define FREQUENCY_DEFAULT 99
#define FREQUENCY_MAX 10000

/* For allocations, in percent of one CPU. */
#define OVERHEAD_DEFAULT 1.0
#define OVERHEAD_MIN 0.001
#define OVERHEAD_MAX 50.0

static inline bool overhead_is_valid(double percent)
{
	return percent >= OVERHEAD_MIN && percent <= OVERHEAD_MAX;
}

enum subject {
	SUBJECT_SELF,
	SUBJECT_RUNNING, /* a process that is under way, and its future children */
	SUBJECT_COMMAND, /* a child that has yet to exec, and its descendants */
};

/* Zero is the default of every field but the first four. */
struct recorder_options {
	enum subject subject;
	int pid;
	enum sampler sampler;
	struct event event;

	int frequency;
	uint64_t period; /* overrides the frequency */
	unsigned kinds;	 /* a mask of 1 << kind; the CPU alone */
	double overhead;
	enum unwind_method unwind;
	size_t ring_size;
	size_t memory_max;
	int64_t window;	       /* the length of each; one window for the whole recording */
	int64_t clock_refresh; /* the time between looks at the real-time clock; never */

	/* For a command. */
	struct door *door;	/* at which its preload will call; recorder_stop() closes it */
	const char *no_preload; /* or why it cannot have one */
	bool uses_grunning;	/* in that case */
};

struct recorder_totals {
	uint64_t samples;
	uint64_t weight;
	uint64_t lost;
	uint64_t coarsened;
	uint64_t late;		/* came after their window had been taken, and are in a later one */
	uint64_t windows;	/* taken */
	int64_t duration;	/* of those */
	enum sampler sampler;	/* of the CPU */
	unsigned agents;	/* processes in which one has started */
	struct problem trouble; /* the first reason why a process could not be sampled */
	int error;		/* a window could not be gathered, so the owner must stop */
	struct problem failure; /* why not */
};

/* One window. Its taker destroys the profiles. */
struct harvest {
	struct profile *profiles[KINDS]; /* NULL for a type that is not wanted */
	uint64_t samples[KINDS];
	int64_t opened_ns; /* since the epoch; unlike a stretched start, it always advances */
};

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
bool recorder_turn(struct recorder *recorder, int fd, int64_t timeout_ns);

struct recorder_totals recorder_totals(const struct recorder *recorder);

/* Hands over the oldest window, if all its samples are in. */
bool recorder_take(struct recorder *recorder, struct harvest *harvest);

/* Stops sampling and ends the last window. Take the windows that are left, and then destroy it. */
void recorder_stop(struct recorder *recorder);
void recorder_destroy(struct recorder *recorder);

#endif
