/* The state of the threads and workers that existed before a trace began. */
#ifndef GRUNNING_TRACE_INITIAL_H
#define GRUNNING_TRACE_INITIAL_H

#include "base/buffer.h"
#include "base/counter.h"

/*
 * Adds entries, stamped `start`, for each state that began before then and still lasts. The hook
 * went in before `start`, so it reports every later one.
 */
void initial_states_read(struct buffer *entries, ticks_t start);

/* The kernel thread that has the worker with this index, or had it last. */
int tid_of_worker(unsigned index);

#endif
