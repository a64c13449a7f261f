/*
 * A program profiling itself: what `grunning record` does, from C. The result is one gzipped pprof
 * file, or a profile for each period that goes to a folder or a server. Samples carry the labels
 * `thread`, `thread_id` and `account`.
 *
 * A profiler runs a pthread of its own, and a continuous one a second. The perf sampler handles
 * SIGTRAP from then on, and the signal sampler SIGPROF; each passes on the signals that are not its
 * own, and cannot sample a thread that blocks its signal. Any thread may make these calls, but not
 * from a signal handler. They never switch green threads, block the calling kernel thread, and need
 * little of its stack.
 */
#ifndef GRUNNING_PROBES_H
#define GRUNNING_PROBES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct grunning_profiler grunning_profiler;

#define GRUNNING_PROFILE_FRAME_POINTERS 1u /* unwind by them, not by .eh_frame */

/* Zero is the default of each field. */
struct grunning_profiler_opts {
	size_t size;
	const char *sampler; /* "auto", "bpf", "perf" or "signal" */
	const char *event;   /* "task-clock", or another name that libpfm4 knows */
	int frequency;	     /* samples a second in each busy thread, 99; at most 10000 */
	unsigned flags;
	const char *types; /* "cpu", "wait", "allocation" or "heap"; with a period, a list */
	int64_t period_ns; /* 100 ms to 24 h makes the profiler continuous */
	double overhead;   /* percent of a CPU for sampling allocations, 1; from 0.001 to 50 */
};

/*
 * Counts of samples, but for the last two. Once a continuous profiler has stopped, its `samples`
 * are all either `delivered` or `dropped`.
 */
struct grunning_profiler_result {
	size_t size;
	uint64_t samples;
	uint64_t lost;	    /* taken, but not among `samples`, because a buffer was full */
	uint64_t late;	    /* put in a later window, because their own had gone */
	uint64_t delivered; /* to the destination */
	uint64_t dropped;   /* with a profile that could not be encoded, kept or sent */
	uint64_t windows;   /* finished */
	uint64_t profiles_dropped;
};

/*
 * Starts to profile every thread of the process. One profiler runs at a time. `opts` may be NULL.
 * `target` is a file; or with a period, a destination: a folder, or the URL of Pyroscope's /ingest
 * or of OTLP's /v1development/profiles, with any settings (see continuous.md). A server that is
 * down is no error.
 *
 * Pair with grunning_profiler_stop(); exit() also flushes a continuous profiler. -EINVAL, -EBUSY,
 * -ENOENT (no such event, or no such folder), -EPERM, -EACCES or -ENOTSUP (the sampler cannot work
 * here, or a type needs libgrunning-alloc), -ELIBACC (a server, and libcurl cannot be loaded),
 * -ENOMEM, and other errors of `target`.
 */
int grunning_profiler_start(grunning_profiler **out, const char *target,
			    const struct grunning_profiler_opts *opts);

/*
 * The counts so far; `result` may be NULL. Returns 0, or the error that has made the profiler stop
 * by itself. -EINVAL, -ECHILD.
 */
int grunning_profiler_status(const grunning_profiler *profiler,
			     struct grunning_profiler_result *result);

/*
 * Writes the file, whole or not at all; or ends the last window, and waits for deliveries up to the
 * destination's flush time. Ends the handle even on an error. Returns what
 * grunning_profiler_status() would, or the file's error. The child of a fork is not profiled and
 * writes nothing: -ECHILD. It may start its own profiler.
 */
int grunning_profiler_stop(grunning_profiler *profiler, struct grunning_profiler_result *result);

/*
 * In words, why the calling kernel thread's last call failed. After a successful start, which
 * sampler was chosen and why; after another success, why a delivery last failed, if one ever did,
 * or else what the profile lacks. Never NULL, and valid until that thread's next call.
 */
const char *grunning_profiler_message(void);

#ifdef __cplusplus
}
#endif

#endif
