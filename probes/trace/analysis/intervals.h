/* From changes of state to the stretches of time between them, for entities and for workers. */
#ifndef GRUNNING_TRACE_INTERVALS_H
#define GRUNNING_TRACE_INTERVALS_H

#include "probes/trace/reader/trace.h"

/* An entity in a state, from the event until `end`. */
typedef void stay_visitor(void *context, const struct event *entry, int64_t end);

/* Visits every state event once, and those of one entity in order. 0 or -ENOMEM. */
int stays_walk(const struct trace *trace, stay_visitor *visit, void *context);

/*
 * When an entity's last state ends: with its process, if it is a live thread or worker. Any other
 * has no known end, and lasts no time.
 */
int64_t stays_last_end(const struct trace *trace, const struct event *entry);

enum activity {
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
struct shift {
	uint32_t worker;
	uint32_t thread; /* while running or in a system call, and otherwise 0 */
	enum activity activity;
	int64_t start, end;
};

typedef void shift_visitor(void *context, const struct shift *shift);

/* Visits the shifts that last any time, and those of one worker in order. 0 or -ENOMEM. */
int shifts_walk(const struct trace *trace, shift_visitor *visit, void *context);

#endif
