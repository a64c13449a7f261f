/* The ledger being traced, read through its table of offsets. */
#ifndef GRUNNING_TRACE_LEDGER_H
#define GRUNNING_TRACE_LEDGER_H

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/counter.h"
#include "base/time.h"
#include "probes/inspect/layout.h"

/*
 * The libgrunning that the program uses. If it was linked statically, that is not the copy which
 * was loaded along with us, and may be of another release.
 */
extern HIDDEN const struct grunning_debug *traced;

/* A copy of its table. It is filled before the first trace starts. */
extern HIDDEN struct grunning_offsets traced_offsets;

/* Sets both. Call it only while no trace runs. False for a release that we cannot read. */
bool traced_select(const struct grunning_debug *debug);

#define TASK_FIELD(type, object, name) FIELD(type, object, traced_offsets.task.name)
#define WORKER_FIELD(type, object, name) FIELD(type, object, traced_offsets.worker.name)
#define CLOCK_FIELD(type, name) FIELD(type, traced->clock, traced_offsets.clock.name)

/* The ledger's wall clock. */
static ALWAYS_INLINE ticks_t traced_now(void)
{
	ticks_t skew = load_acquire(CLOCK_FIELD(ticks_t, skew));

	return skew +
	       (likely(CLOCK_FIELD(bool, counter)) ? counter_read() : read_clock(CLOCK_MONOTONIC));
}

/*
 * Adds entries, stamped `start`, for each state that began before then and still lasts. The hook
 * went in before `start`, so it reports every later one.
 */
void initial_states_read(struct buffer *entries, ticks_t start);

/* The kernel thread that has the worker with this index, or had it last. */
int tid_of_worker(unsigned index);

#endif
