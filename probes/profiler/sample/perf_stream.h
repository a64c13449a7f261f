/*
 * What the kernel tells of a process and its descendants, in order of time: mappings, forks and
 * execs. For a process that no agent can enter it can carry samples too, without green threads.
 */
#ifndef GRUNNING_SAMPLE_PERF_STREAM_H
#define GRUNNING_SAMPLE_PERF_STREAM_H

#include "probes/profiler/agent/sample.h"
#include "probes/profiler/sample/event.h"
#include "probes/stacks/symbolize/image.h"

struct perf_stream_listener {
	void *arg;
	void (*mapped)(void *arg, int pid, const struct proc_mapping *mapping);
	void (*forked)(void *arg, int parent, int child);
	void (*execed)(void *arg, int pid);
	void (*sampled)(void *arg, const struct sample *sample);
	void (*lost)(void *arg, uint64_t records);
};

struct perf_stream_options {
	int pid;
	bool from_exec;			   /* start when the process next calls exec */
	bool is_one_program;		   /* follow neither children nor an exec */
	const struct sampled_event *event; /* to take samples on; may be NULL */
	uint64_t period;
};

struct perf_stream;

/* Pair with perf_stream_close(). The errors of event_open(), and -ENOMEM. */
int perf_stream_open(struct perf_stream **out, const struct perf_stream_options *options,
		     const struct perf_stream_listener *listener);
void perf_stream_close(struct perf_stream *stream);

/* Becomes readable when there is news. */
int perf_stream_fd(const struct perf_stream *stream);

/* Tells the listener of everything up to this time, by CLOCK_MONOTONIC. */
void perf_stream_advance(struct perf_stream *stream, uint64_t until);

/* Makes the descriptor unreadable until there is more news. */
void perf_stream_acknowledge(struct perf_stream *stream);

#endif
