/* The types of profile. One recorder can take any set of them at once. */
#ifndef GRUNNING_RECORD_KINDS_H
#define GRUNNING_RECORD_KINDS_H

#include "base/problem.h"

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

#endif
