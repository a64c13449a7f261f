/* What to sample on, by its name in libpfm4. */
#ifndef GRUNNING_SAMPLE_EVENT_H
#define GRUNNING_SAMPLE_EVENT_H

#include "base/problem.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_EVENT "task-clock"

struct sampled_event {
	char name[128];
	bool is_time; /* it counts nanoseconds of CPU time */
	struct perf_event_attr attr;
};

/* The names that most machines know, though a virtual one may not count them. Ends with NULL. */
extern const char *const common_events[];

/* `name` may be NULL, for the default. -ENOENT. */
int event_parse(struct sampled_event *event, const char *name, struct problem *why);

/* Whether this user can count it here. -ENOENT (the machine lacks it), -EACCES, and others. */
int event_check(const struct sampled_event *event, struct problem *why);

/* A period that gives about `frequency` samples a second in a busy thread. */
uint64_t event_period(const struct sampled_event *event, int frequency);

/* Whether it only ever happens inside the kernel, as a context switch does. */
bool event_is_kernel_only(const struct sampled_event *event);

/* perf_event_open(), close-on-exec. Returns the descriptor or -errno. */
int event_open(const struct perf_event_attr *attr, int tid, int cpu);

/* Says what an error of event_open() means for the user, and returns it. */
int event_explain(int error, struct problem *why);

#endif
