/*
 * The check behind all the others: the sampled time of each process against the CPU time that the
 * kernel counted for it. Whatever the cause of a gap, it ends up in the profile and in a warning.
 */
#ifndef GRUNNING_RECORD_COVERAGE_H
#define GRUNNING_RECORD_COVERAGE_H

#include "probes/profiler/agent/ring.h"
#include "probes/profiler/record/aggregator.h"

/* One process. It is kept across exec, as the kernel's clocks are. */
struct process_usage {
	char program[64];
	enum obstacle obstacle;
	bool lacks_agent;	       /* which its sampler needs */
	int64_t cpu_ns, system_ns;     /* the kernel's latest figures */
	int64_t cpu_then, system_then; /* at the start of the window */
	int64_t sampled_ns;	       /* in this window */
};

/* All zeros is empty. */
struct coverage {
	struct intern rows;   /* of the open window */
	int64_t accounted_ns; /* to known processes, in all windows */
};

/* In words, as "it is a Go program ...". */
const char *obstacle_text(enum obstacle obstacle);

/* Takes figures that the process has sent, or asks the kernel. False if it is gone. */
void coverage_note(struct process_usage *usage, int64_t cpu_ns, int64_t system_ns);
bool coverage_read(struct process_usage *usage, int pid);

/* Adds what the process has used in the open window, and counts afresh. */
void coverage_add(struct coverage *coverage, const struct aggregator *aggregator,
		  struct process_usage *usage, int pid);

/*
 * Puts the gaps into the open window's profile. `total_ns` is the kernel's figure for the whole
 * command, once that has ended, and otherwise 0. `lost` is the window's count of lost samples.
 */
void coverage_finish(struct coverage *coverage, struct aggregator *aggregator, int64_t total_ns,
		     uint64_t lost);

#endif
