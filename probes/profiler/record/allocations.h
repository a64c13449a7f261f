/* The recorder's side of one process's allocation sampler. */
#ifndef GRUNNING_RECORD_ALLOCATIONS_H
#define GRUNNING_RECORD_ALLOCATIONS_H

#include "probes/profiler/agent/ring.h"
#include "probes/profiler/alloc/interface.h"
#include "probes/profiler/record/aggregator.h"
#include "probes/profiler/record/heap.h"

/* All zeros, if allocations are not wanted or the process has no agent. */
struct allocations {
	struct alloc_shared *shared;
	struct heap heap;
	double reader_cost; /* our CPU time for each record of the ring */
};

/* Before the agent starts, and after its ring has been drained for the last time. */
void allocations_start(struct allocations *allocations, struct aggregator *aggregator,
		       const struct sample_ring *ring, struct image *program);
void allocations_end(struct allocations *allocations, struct aggregator *aggregator);

void allocations_add(struct allocations *allocations, struct aggregator *aggregator,
		     const struct sample *sample, struct backtrace *backtrace);

/* After each drain. The cost is 0 if there were no records. */
void allocations_poll(struct allocations *allocations, struct aggregator *aggregator, int pid,
		      int64_t cost_per_record);

#endif
