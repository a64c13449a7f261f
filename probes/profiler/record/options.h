/* What a recorder is asked to do. */
#ifndef GRUNNING_RECORD_OPTIONS_H
#define GRUNNING_RECORD_OPTIONS_H

#include "probes/profiler/sample/check.h"
#include "probes/stacks/unwind/unwind.h"

enum kind {
	KIND_CPU, /* or another event */
	KIND_WAIT,
	KIND_ALLOCATION,
	KIND_HEAP,
	KINDS,
};

/* Those that need libgrunning-alloc in the process. */
#define MEMORY_KINDS (1U << KIND_ALLOCATION | 1U << KIND_HEAP)

struct kind_info {
	const char *name; /* as users give it, and as its files begin */
	const char *count, *weight, *unit;
};

extern const struct kind_info kind_infos[KINDS];

/* From a list such as "cpu,wait" to a mask of 1 << kind. -EINVAL, also if the list is empty. */
int kinds_parse(unsigned *mask, const char *list, struct problem *why);

#define FREQUENCY_DEFAULT 99
#define FREQUENCY_MAX 10000

/* For allocations, in percent of one CPU. */
#define OVERHEAD_DEFAULT 1.0
#define OVERHEAD_MIN 0.001
#define OVERHEAD_MAX 50.0

static inline bool overhead_is_valid(double percent)
{
	return percent >= OVERHEAD_MIN && percent <= OVERHEAD_MAX;
}

enum recorder_subject {
	SUBJECT_SELF,
	SUBJECT_RUNNING, /* a process that is under way, and its future children */
	SUBJECT_COMMAND, /* a child that has yet to exec, and its descendants */
};

/* Zero is the default of every field but the first four. */
struct recorder_options {
	enum recorder_subject subject;
	int pid;
	enum sampler sampler;
	struct sampled_event event;

	int frequency;
	uint64_t period; /* overrides the frequency */
	unsigned kinds;	 /* a mask of 1 << kind; the CPU alone */
	double overhead;
	enum unwind_method unwind;
	size_t ring_size;
	size_t memory_max;
	int64_t window;	       /* the length of each; one window for the whole recording */
	int64_t clock_refresh; /* the time between looks at the real-time clock; never */

	/* For a command. */
	const char *program;	/* the real path of a command that is about to start; or NULL */
	const char *no_preload; /* why it cannot have the preload; or NULL */
	bool uses_grunning;	/* in that case */
};

static inline bool options_want(const struct recorder_options *options, enum kind kind)
{
	return options->kinds >> kind & 1;
}

static inline bool options_want_allocations(const struct recorder_options *options)
{
	return options->kinds & MEMORY_KINDS;
}

#endif
