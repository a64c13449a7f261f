/* Where a recorder's samples come from. A new sampler is started and drained here. */
#ifndef GRUNNING_RECORD_SOURCES_H
#define GRUNNING_RECORD_SOURCES_H

#include "probes/profiler/record/process.h"
#include "probes/profiler/sample/perf_stream.h"

/* Set the first two, and zero the rest. Samples come from BPF, `stream` or the agents' rings. */
struct sources {
	struct recorder_options *options; /* sources_start() fills in the sampler */
	struct process_table *processes;

	struct perf_stream *stream; /* if there is one, it keeps the spaces up to date */
	bool stream_has_samples;
	enum agent_mode mode;
	uint64_t cookie;
	bool has_own_agent;
	int64_t drained_at;
};

/* Chooses a sampler and starts it, as recorder_start() promises. Pair with sources_stop(). */
int sources_start(struct sources *sources, struct problem *why);

/* Stops sampling, takes in the last samples, and ends every process. */
void sources_stop(struct sources *sources);

/* Takes in everything that has happened so far. */
void sources_drain(struct sources *sources);

/* Serves one preloaded process that is calling on the control socket. */
void sources_answer_call(struct sources *sources);

/* Samples that the buffers now open had no room for. */
uint64_t sources_lost(const struct sources *sources);

#endif
