/*
 * A program profiling itself: what `grunning record` does, from C. The result is a gzipped pprof
 * file whose samples carry the labels `thread`, `thread_id` and `account`.
 *
 * A profiler runs a pthread of its own. The perf sampler handles SIGTRAP from then on, and the
 * signal sampler SIGPROF; each passes on the signals that are not its own, and cannot sample a
 * thread that blocks its signal. These calls block the calling kernel thread, and need little of
 * its stack.
 */
#ifndef GRUNNING_PROBES_H
#define GRUNNING_PROBES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct grunning_profiler grunning_profiler;

#define GRUNNING_PROFILE_WAITS 1u	   /* where green threads waited, in place of an event */
#define GRUNNING_PROFILE_FRAME_POINTERS 2u /* unwind by them, not by .eh_frame */

/* Zero is the default of each field. */
struct grunning_profiler_opts {
	size_t size;
	const char *sampler; /* "auto", "bpf", "perf" or "signal" */
	const char *event;   /* "task-clock", or another name that libpfm4 knows */
	int frequency;	     /* samples a second in each busy thread, 99; at most 10000 */
	unsigned flags;
};

struct grunning_profiler_result {
	size_t size;
	uint64_t samples;
	uint64_t lost; /* taken, but not in the file, because a buffer was full */
};

/*
 * Starts to profile every thread of the process. One profiler runs at a time. `opts` may be NULL.
 * Pair with grunning_profiler_stop(). -EINVAL, -EBUSY, -ENOENT (no such event, or no such folder),
 * -EPERM, -EACCES or -ENOTSUP (the sampler cannot work here), -ENOMEM, and other errors of `path`.
 */
int grunning_profiler_start(grunning_profiler **out, const char *path,
			    const struct grunning_profiler_opts *opts);

/*
 * Writes the file, whole or not at all, and ends the handle even on an error. `result` may be NULL.
 * The child of a fork is not profiled and writes nothing: -ECHILD. It may start its own profiler.
 */
int grunning_profiler_stop(grunning_profiler *profiler, struct grunning_profiler_result *result);

/*
 * In words, why the calling kernel thread's last call failed; or after a successful start, which
 * sampler was chosen and why. Never NULL, and valid until that thread's next call.
 */
const char *grunning_profiler_message(void);

#ifdef __cplusplus
}
#endif

#endif
