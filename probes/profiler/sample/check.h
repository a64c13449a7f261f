/* The samplers, and whether each works here. */
#ifndef GRUNNING_SAMPLE_CHECK_H
#define GRUNNING_SAMPLE_CHECK_H

#include "probes/profiler/sample/event.h"

/* The best first. */
enum sampler {
	SAMPLER_BPF,
	SAMPLER_PERF,
	SAMPLER_SIGNAL,
	SAMPLER_AUTO,
};

/* By enum sampler, and then NULL. */
extern const char *const sampler_names[];

/* Tries the sampler on this process, without taking a sample. `why` gets the cause and the cure. */
int sampler_check(enum sampler sampler, const struct sampled_event *event, struct problem *why);

#endif
