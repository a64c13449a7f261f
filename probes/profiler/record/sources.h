/* Where a recorder's samples come from. A new sampler is started and drained here. */
#ifndef GRUNNING_RECORD_SOURCES_H
#define GRUNNING_RECORD_SOURCES_H

#include "probes/profiler/record/calls.h"
#include "probes/profiler/sample/perf_stream.h"

#define OUTSIDE_STREAMS_MAX 32

/* Set the first two, and zero the rest. Samples come from BPF, `stream` or the agents' rings. */
struct sources {
	struct recorder_options *options; /* sources_start() fills in the sampler */
	struct process_table *processes;

	struct perf_stream *stream; /* if there is one, it keeps the spaces up to date */
	bool stream_has_samples;
	struct call_context calls; /* with the agents' configuration */
	struct control_socket control;

	/* For processes in which the agent must not run. */
	struct outside_stream {
		int pid;
		struct perf_stream *stream;
	} outside[OUTSIDE_STREAMS_MAX];
	unsigned outside_count;

	bool has_own_agent;
};

/* Chooses a sampler and starts it, as recorder_start() promises. Pair with sources_stop(). */
int sources_start(struct sources *sources, struct problem *why);

/* Stops sampling, takes in the last samples, and ends every process. */
void sources_stop(struct sources *sources);

/* Takes in everything that has happened so far. */
void sources_drain(struct sources *sources);

/* Appends what a command's preload needs in RECORDER_VARIABLE. */
void sources_invite(const struct sources *sources, struct buffer *out);

/* Samples that the buffers now open had no room for. */
uint64_t sources_lost(const struct sources *sources);

#endif
