/*
 * A recorder, and where its profiles go: into one file at the end, or window by window to a
 * destination. The order is gather, start the next window, encode, send; and sending has its own
 * thread. So nothing that is slow can move the next window.
 *
 * If a window cannot be gathered, the cycle ends. A profile that cannot be encoded or sent is
 * counted as dropped, and everything else goes on.
 */
#ifndef GRUNNING_RECORD_CYCLE_H
#define GRUNNING_RECORD_CYCLE_H

#include "base/compiler.h"
#include "probes/profiler/export/exporter.h"
#include "probes/profiler/record/recorder.h"

#define PERIOD_DEFAULT (60 * SECOND)
#define PERIOD_MIN (100 * MILLISECOND)
#define PERIOD_MAX (86400 * SECOND)

struct cycle_totals {
	struct recorder_totals recorded;
	struct sender_totals sent;
};

/* All zeros, and then cycle_plan(). */
struct cycle {
	/* The owner's to set. */
	const char *command;		/* its first word names the service */
	void (*warn)(const char *text); /* of setbacks, at most once a minute; may be NULL */

	char path[PATH_MAX]; /* of the one file; empty if there is a destination */
	struct destination destination;

	struct recorder *recorder;
	struct exporter *exporter;
	uint64_t setbacks_told;
	int64_t next_warning;
	struct problem trouble_told;
};

/* `target` is a destination if the options have a window, and otherwise a file. -EINVAL. */
int cycle_plan(struct cycle *cycle, struct recorder_options *options, const char *target,
	       struct problem *why);

/*
 * Checks that the profiles can be kept, and then is like recorder_start(). Pair with
 * cycle_finish().
 */
int cycle_start(struct cycle *cycle, const struct recorder_options *options, struct problem *why);

/* Like recorder_turn(). The caller must finish once the totals have an error. */
bool cycle_turn(struct cycle *cycle, int fd, int64_t timeout_ns);

struct cycle_totals cycle_totals(const struct cycle *cycle);

/* Ends the last window. Returns the error of gathering, or of writing the one file. */
int cycle_finish(struct cycle *cycle, struct cycle_totals *totals, struct problem *why);

#endif
