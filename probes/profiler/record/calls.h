/* What the recorder does about the call of a preloaded process, in two halves. */
#ifndef GRUNNING_RECORD_CALLS_H
#define GRUNNING_RECORD_CALLS_H

#include "probes/profiler/record/control_socket.h"
#include "probes/profiler/record/process.h"

/* None of this changes while the control socket is open. */
struct call_context {
	const struct recorder_options *options;
	struct agent_config config;
	struct bpf_sampler *bpf; /* may be NULL */
};

/*
 * On the control socket's thread: the part that the caller waits for, which is quick and touches
 * nothing of the recorder's. It answers, unless the process has to be sampled in another way.
 */
void call_prepare(void *context, struct agent_call *call);

/* On the recorder's thread: the rest. Returns the caller, or NULL if it is not known. */
struct profiled_process *call_apply(struct process_table *table, struct agent_call *call);

#endif
