/* One perf event, opened on every thread of a process, and inherited by the threads to come. */
#ifndef GRUNNING_SAMPLE_COUNTERS_H
#define GRUNNING_SAMPLE_COUNTERS_H

#include "probes/profiler/sample/event.h"

#include <stddef.h>

/* All zeros is empty. */
struct counters {
	int program; /* a BPF program to run at each overflow, or 0 */
	int *fds;
	size_t count;
	size_t capacity;
};

/* Adds to the set. `cpu` may be -1, for all. Pair with counters_close(), also after an error. */
int counters_open(struct counters *counters, const struct perf_event_attr *attr, int pid, int cpu);
void counters_close(struct counters *counters);

/* The perf sampler's event: each `period`, it raises SIGTRAP with `cookie` in its own thread. */
struct perf_event_attr counters_trap_attr(const struct sampled_event *event, uint64_t period,
					  uint64_t cookie);

#endif
