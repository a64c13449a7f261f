/* The thread that runs a trace: it opens the sink, empties the rings into it, and closes it. */
#ifndef GRUNNING_TRACE_DRAIN_H
#define GRUNNING_TRACE_DRAIN_H

#include "base/problem.h"

#include <grunning/trace.h>

struct drain;

struct drain_options {
	const char *destination;
	const char *partition;
	const char *events;
	size_t buffer_size;
	bool needs_initial_states;
	bool prints_errors; /* because nobody is there to be told */
};

/* Returns once events are being recorded. The options have been checked, and are copied. */
int drain_start(struct drain **out, const struct drain_options *options, struct problem *why);

/* Ends the handle, even on an error. */
int drain_stop(struct drain *drain, struct grunning_trace_result *result, struct problem *why);

/* On standard error, as one harmless line. */
void print_problem(const struct problem *why);

#endif
