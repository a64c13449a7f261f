/* The recorder's half of a process's live table: where each entry was allocated, and by whom. */
#ifndef GRUNNING_RECORD_HEAP_H
#define GRUNNING_RECORD_HEAP_H

#include "probes/profiler/alloc/live.h"
#include "probes/profiler/record/aggregate.h"

/* Past this much, new sites keep only their innermost frames and their tenant. */
#define HEAP_MEMORY_MAX ((size_t)16 << 20)

/* All zeros is empty. Pair with heap_clear(). */
struct heap {
	struct heap_block *blocks; /* one for each slot */
	struct intern sites;
	size_t bytes_kept; /* by the last removal of dead sites */
	uint64_t random;
};

/* Notes a sample's site, unless it has been freed already. -ENOMEM. */
int heap_add(struct heap *heap, const struct live_table *table, const struct sample *sample,
	     const struct backtrace *backtrace);

/* Adds what is live now. */
void heap_gather(struct heap *heap, const struct live_table *table, struct aggregate *aggregate);

void heap_clear(struct heap *heap);

#endif
