/*
 * A recorder, and where its profiles go: into one file at the end, or window by window to a
 * destination. The order is gather, start the next window, encode, send; and sending has its own
 * thread. So nothing that is slow can move the next window.
 *
 * If a window cannot be gathered, the pipeline ends. A profile that cannot be encoded or sent is
 * counted as dropped, and everything else goes on.
 */
#ifndef GRUNNING_RECORD_PIPELINE_H
#define GRUNNING_RECORD_PIPELINE_H

#include "base/compiler.h"
#include "probes/profiler/export/exporter.h"
#include "probes/profiler/record/recorder.h"

#define PERIOD_DEFAULT (60 * SECOND)
#define PERIOD_MIN (100 * MILLISECOND)
#define PERIOD_MAX (86400 * SECOND)

struct pipeline_totals {
	struct recorder_totals recorded;
	struct sender_totals sent;
};

/* All zeros, and then pipeline_plan(). */
struct pipeline {
	/* The owner's to set. */
	const char *command;		/* its first word names the service */
	void (*warn)(const char *text); /* of errors, once a minute at most; may be NULL */

	char path[PATH_MAX]; /* of the one file; empty if there is a destination */
	struct destination destination;

	struct recorder *recorder;
	struct profile_exporter *exporter;
	uint64_t errors_told;
	int64_t next_warning;
	struct problem warning_told;
};

/* `target` is a destination if the options have a window, and otherwise a file. -EINVAL. */
int pipeline_plan(struct pipeline *pipeline, struct recorder_options *options, const char *target,
		  struct problem *why);

/*
 * Checks that the profiles can be kept, and then is like recorder_start(). Pair with
 * pipeline_finish().
 */
int pipeline_start(struct pipeline *pipeline, const struct recorder_options *options,
		   struct problem *why);

/* Like recorder_poll(). The caller must finish once the totals have an error. */
bool pipeline_poll(struct pipeline *pipeline, int fd, int64_t timeout_ns);

struct pipeline_totals pipeline_totals(const struct pipeline *pipeline);

/* Ends the last window. Returns the error of gathering, or of writing the one file. */
int pipeline_finish(struct pipeline *pipeline, struct pipeline_totals *totals, struct problem *why);

#endif
