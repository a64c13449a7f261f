/* From changes of state to the intervals between them, for entities and for workers. */
#ifndef GRUNNING_TRACE_INTERVALS_H
#define GRUNNING_TRACE_INTERVALS_H

#include "probes/trace/reader/trace.h"

/* An entity in a state, from the event until `end`. */
typedef void state_visitor(void *context, const struct trace_event *entry, int64_t end);

/* Visits every state event once, and those of one entity in order. */
void intervals_walk_states(const struct trace *trace, state_visitor *visit, void *context);

/*
 * When an entity's last state ends: with its process, if it is a live thread or worker. Any other
 * has no known end, and lasts no time.
 */
int64_t last_state_end(const struct trace *trace, const struct trace_event *entry);

enum worker_activity {
	ACTIVITY_RUNNING,
	ACTIVITY_SYSCALL,
	ACTIVITY_SCHEDULER,
	ACTIVITY_IDLE,
	ACTIVITY_LOST, /* records were dropped, so nobody knows */
	ACTIVITIES,
	ACTIVITY_NONE = ACTIVITIES
};

extern const char *const activity_names[ACTIVITIES];

/* A worker at one activity. */
struct worker_interval {
	uint32_t worker;
	uint32_t thread; /* while running or in a system call, and otherwise 0 */
	enum worker_activity activity;
	int64_t start, end;
};

typedef void worker_visitor(void *context, const struct worker_interval *interval);

/* Visits the intervals that last any time, and those of one worker in order. */
void intervals_walk_workers(const struct trace *trace, worker_visitor *visit, void *context);

#endif
