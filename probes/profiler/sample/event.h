/* perf events: their names in libpfm4, and opening them on a process. */
#ifndef GRUNNING_SAMPLE_EVENT_H
#define GRUNNING_SAMPLE_EVENT_H

#include "base/problem.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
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

/* Whether a seccomp filter would kill us for this system call. A child process finds out. */
bool syscall_is_fatal(long number);

/* What to add to the kernel's monotonic clock to get ours, which may be in a time namespace. */
int64_t monotonic_namespace_offset(void);

/* perf_event_open(), close-on-exec. Returns the descriptor or -errno. */
int event_open(const struct perf_event_attr *attr, int tid, int cpu);

/* Says what an error of event_open() means for the user, and returns it. */
int event_explain(int error, struct problem *why);

/* One event, opened on every thread of a process and inherited by new ones. All zeros is empty. */
struct counters {
	int program; /* a BPF program to run at each overflow, or 0 */
	int *fds;
	size_t count;
	size_t capacity;
	size_t limit; /* of descriptors, or 0 */
};

/* Adds to the set. `cpu` may be -1, for all. Pair with counters_close(), also after an error. */
int counters_open(struct counters *counters, const struct perf_event_attr *attr, int pid, int cpu);
int counters_add(struct counters *counters, int fd); /* takes it over, unless -ENOMEM */
void counters_enable(const struct counters *counters);
void counters_close(struct counters *counters);

/* The perf sampler's event: each `period`, it raises SIGTRAP with `cookie` in its own thread. */
struct perf_event_attr counters_trap_attr(const struct sampled_event *event, uint64_t period,
					  uint64_t cookie);

#endif
