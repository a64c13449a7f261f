/* The threads and workers that were there before a trace began. */
#ifndef GRUNNING_TRACE_CENSUS_H
#define GRUNNING_TRACE_CENSUS_H

#include "base/buffer.h"
#include "libgrunning/clock/clock.h"

/*
 * Adds entries, stamped `start`, for each state that began before then and lasts still. The hook
 * went in before `start`, so it reports every later one.
 */
void census_take(struct buffer *entries, ticks_t start);

/* The kernel thread that has the worker with this index, or had it last. */
int census_tid(unsigned worker);

#endif
