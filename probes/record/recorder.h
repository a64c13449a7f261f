/*
 * The recorder joins the stages: it chooses and starts a sampler, follows processes, and takes each
 * sample through the unwinder into a profile. It has no thread of its own; its owner turns it.
 */
#ifndef GRUNNING_RECORD_RECORDER_H
#define GRUNNING_RECORD_RECORDER_H

#include "probes/record/door.h"
#include "probes/record/tally.h"
#include "probes/sample/check.h"

#define FREQUENCY_DEFAULT 99
#define FREQUENCY_MAX 10000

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
	bool waits;	 /* in place of the event */
	enum unwind_method unwind;
	size_t ring_size;
	size_t memory_max;

	/* For a command. */
	struct door *door;	/* at which its preload will call */
	const char *no_preload; /* or why it cannot have one */
	bool uses_grunning;	/* in that case */
};

struct recorder_totals {
	uint64_t samples;
	uint64_t weight;
	uint64_t lost;
	uint64_t coarsened;
	unsigned agents;	/* processes in which one has started */
	struct problem trouble; /* the first reason why a process could not be sampled */
};

struct recorder;

/*
 * Starts sampling. `why` says which sampler was chosen and why, or why none works. Pair with
 * recorder_finish().
 */
int recorder_start(struct recorder **out, const struct recorder_options *options,
		   struct problem *why);

/*
 * Waits, for `timeout_ns` at most, until there is work or `fd` is readable, and does the work. Call
 * it in a loop. Returns whether `fd` is readable.
 */
bool recorder_turn(struct recorder *recorder, int fd, int64_t timeout_ns);

struct recorder_totals recorder_totals(const struct recorder *recorder);

/* Stops sampling and frees the recorder. The caller destroys the profile. */
struct profile *recorder_finish(struct recorder *recorder, struct recorder_totals *totals);

#endif
