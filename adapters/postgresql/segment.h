/*
 * Memory that a backend shares with the parallel workers that it launches.
 *
 * The server gives an extension no room in a parallel context, and no hook in the workers of CREATE
 * INDEX or VACUUM. But it copies every setting to every worker, so a hidden setting carries the
 * handle, and its assign hook is the worker's entry point. This needs no shared_preload_libraries.
 */
#ifndef PG_GRUNNING_SEGMENT_H
#define PG_GRUNNING_SEGMENT_H

#include "postgres.h"

#include "storage/dsm.h"
#include "utils/guc.h"

#pragma GCC visibility push(hidden)

struct segment_setting {
	const char *name;
	int handle;
};

struct segment {
	struct segment_setting *setting;
	dsm_segment *dsm; /* NULL unless it is published */
	int previous_handle;
};

void segment_define(struct segment_setting *setting, GucIntAssignHook on_assign);

/*
 * Returns zeroed memory, which workers launched from now on will find. It outlives transactions and
 * errors, so segment_withdraw() must follow. Segments of one setting nest.
 */
void *segment_publish(struct segment *segment, struct segment_setting *setting, Size size);
void segment_withdraw(struct segment *segment);

/* For the assign hook. In a worker that is starting, its leader's memory; otherwise NULL. */
void *segment_attach(int handle);

/* What grunning_cpu_time() read at this process's fork. It goes on from the postmaster's. */
int64 cpu_time_at_fork(void);

#pragma GCC visibility pop

#endif
