/*
 * The recorder joins the stages: it chooses and starts a sampler, follows processes, and takes each
 * sample through the unwinder into a profile. It has no thread of its own; its owner polls it.
 *
 * Profiles go into one file at the end, or window by window to a destination. The order is gather,
 * start the next window, encode, send; and sending has its own thread. So nothing that is slow can
 * move the next window. If a window cannot be gathered, the recording ends. A profile that cannot
 * be encoded or sent is counted as dropped, and everything else goes on.
 *
 * Each part calls only those after it:
 *
 *   recorder.c     the loop, and the end of a window
 *   sources.c      chooses a sampler, and reads its buffers
 *   calls.c        serves the calls that preloaded processes make on control_socket.c
 *   process.c      follows processes, and unwinds their samples
 *   coverage.c     compares their sampled time with the kernel's
 *   allocations.c  what is particular to allocation samples
 *   aggregator.c   finds the window and the profile that a sample belongs to
 *   aggregate.c    symbolizes the sample, and adds it to that profile
 */
#ifndef GRUNNING_RECORD_RECORDER_H
#define GRUNNING_RECORD_RECORDER_H

#include "probes/profiler/export/exporter.h"
#include "probes/profiler/record/sources.h"

#define PERIOD_DEFAULT (60 * SECOND)
#define PERIOD_MIN (100 * MILLISECOND)
#define PERIOD_MAX (86400 * SECOND)

struct recorder_totals {
	struct aggregator_totals recorded;
	struct sender_totals sent;
};

/* All zeros, and then recorder_plan(). */
struct recorder {
	/* The owner's to set. */
	const char *command;		/* its first word names the service */
	void (*warn)(const char *text); /* of errors, once a minute at most; may be NULL */

	int64_t command_cpu_ns; /* the kernel's figure for a command that has ended, with its
				   children */

	char path[PATH_MAX]; /* of the one file; empty if there is a destination */
	struct destination destination;

	struct recorder_options options; /* with the defaults and the sampler filled in */
	struct sources sources;
	struct process_table processes;
	struct aggregator aggregator;

	int64_t next_reading; /* of the ledgers */
	int64_t next_scan;    /* of our own threads */
	int64_t next_sweep;
	int64_t next_search; /* for processes that have not called */
	uint64_t unloads;    /* of libraries in our own process, when last counted */

	struct profile_exporter *exporter;
	uint64_t errors_told;
	int64_t next_warning;
	struct problem warning_told;
	bool obstacle_told, gap_told;
};

/* `target` is a destination if the options have a window, and otherwise a file. -EINVAL. */
int recorder_plan(struct recorder *recorder, struct recorder_options *options, const char *target,
		  struct problem *why);

/*
 * Checks that the profiles can be kept, and starts sampling. `why` says which sampler was chosen
 * and why, or why none works. Pair with recorder_finish().
 */
int recorder_start(struct recorder *recorder, const struct recorder_options *options,
		   struct problem *why);

/*
 * Waits, for `timeout_ns` at most, until there is work or `fd` is readable, and does the work. Call
 * it in a loop, until the totals have an error. Returns whether `fd` is readable.
 */
bool recorder_poll(struct recorder *recorder, int fd, int64_t timeout_ns);

struct recorder_totals recorder_totals(const struct recorder *recorder);

/* Ends the last window. Returns the error of gathering, or of writing the one file. */
int recorder_finish(struct recorder *recorder, struct recorder_totals *totals, struct problem *why);

#endif
