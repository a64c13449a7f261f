/* What a recording has produced: its totals, and for each window a profile of each wanted type. */
#ifndef GRUNNING_RECORD_AGGREGATOR_H
#define GRUNNING_RECORD_AGGREGATOR_H

#include "probes/profiler/record/aggregate.h"
#include "probes/profiler/record/options.h"
#include "probes/profiler/record/window.h"

struct aggregator_totals {
	uint64_t samples;
	uint64_t weight;
	uint64_t lost;
	uint64_t coarsened;
	uint64_t late;		/* came after their window had been taken, and are in a later one */
	uint64_t windows;	/* taken */
	int64_t duration;	/* of those */
	enum sampler sampler;	/* of the CPU */
	unsigned agents;	/* processes in which one has started */
	struct problem warning; /* the first reason why a process could not be sampled */
	uint64_t merged_accounts;
	uint64_t lost_accounts;	 /* reports of closed ones */
	uint64_t obstacles;	 /* processes that were not sampled as asked */
	struct problem obstacle; /* of the first */
	uint64_t gaps;		 /* see coverage.h */
	int64_t largest_gap_ns;
	struct problem gap;	/* that one */
	int error;		/* a window could not be gathered, so the owner must stop */
	struct problem failure; /* why not */
};

/* One window. Its taker destroys the profiles. */
struct finished_window {
	struct profile *profiles[KINDS]; /* NULL for a type that is not wanted */
	uint64_t samples[KINDS];
	int64_t opened_ns; /* since the epoch; unlike a stretched start, it always advances */
};

struct aggregator {
	const struct recorder_options *options;
	struct image *kernel;
	struct aggregator_totals
		totals; /* without the samples of windows that are yet to be taken */
	struct windows windows;
	struct window *next; /* between aggregator_prepare() and aggregator_cut() */
	int64_t started_at;
	uint64_t lost_before; /* the open window */
};

/* Opens the first window. Pair with aggregator_close(). -ENOMEM. */
int aggregator_open(struct aggregator *aggregator, const struct recorder_options *options,
		    struct image *kernel);
void aggregator_close(struct aggregator *aggregator);

/* Moves the first window's start to the present, once the sources have started. */
void aggregator_begin(struct aggregator *aggregator);

/* Where a sample of a wanted type belongs, given its monotonic time. */
struct aggregate *aggregator_at(struct aggregator *aggregator, enum kind kind, uint64_t time);

/* In the open window. Its profile is NULL if the type is not wanted. */
struct aggregate *aggregator_current(struct aggregator *aggregator, enum kind kind);

/* Where the accounts' exact times go: the first type of the open window. */
struct aggregate *aggregator_first(struct aggregator *aggregator);

void aggregator_name_program(struct aggregator *aggregator, const struct image *program);

/* Keeps the first reason why the profile will lack something. */
void aggregator_warn(struct aggregator *aggregator, const struct problem *why);

/* Allocates the next window, so that the cut cannot fail. A failure is left in the totals. */
bool aggregator_prepare(struct aggregator *aggregator);

/* Ends the open window, and opens the prepared one if there is one. `lost` is since the start. */
void aggregator_cut(struct aggregator *aggregator, int64_t end, uint64_t lost);

struct aggregator_totals aggregator_totals(const struct aggregator *aggregator);

/* Hands over the oldest window, if it need be held no longer at the time `now`. */
bool aggregator_take(struct aggregator *aggregator, int64_t now, struct finished_window *finished);

#endif
