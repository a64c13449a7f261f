/* What the recorded programs share. Each takes the name of a scene, and a time in milliseconds. */
#ifndef GRUNNING_TESTS_SUBJECT_H
#define GRUNNING_TESTS_SUBJECT_H

#include "base/time.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keeps the calling function on the stack, by leaving it something to do after the call. */
#define STAY() __asm__ volatile("" ::: "memory")

/* The same, and no two such functions are merged into one. */
#define STAY_DISTINCT() __asm__ volatile("" : : "r"(__LINE__) : "memory")

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), abort()))

struct scene {
	const char *name;
	void (*play)(void);
};

static UNUSED int64_t length; /* of the scene, in nanoseconds of CPU time */
static UNUSED char **arguments;

/* All in user space, where every sampler can see it. */
static ALWAYS_INLINE void spin(int64_t rounds)
{
	for (int64_t i = 0; i < rounds; i++)
		__asm__ volatile("" : "+r"(i));
}

/*
 * Reads its CPU clock as seldom as it can. Each read lets the kernel end the thread's slice, and
 * on a shared CPU a thread that starts at one tick and stops before the next gets no SIGPROF.
 */
static ALWAYS_INLINE void burn(int64_t nanos)
{
	int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + nanos;

	for (int64_t left = nanos; left > 0; left = end - read_clock(CLOCK_THREAD_CPUTIME_ID)) {
		int64_t earliest = read_clock(CLOCK_MONOTONIC) + left;

		while (read_clock(CLOCK_MONOTONIC) < earliest)
			spin(400000);
	}
}

static inline const struct scene *choose(const struct scene *scenes, int argc, char **argv)
{
	MUST(argc >= 3);
	length = strtol(argv[2], NULL, 10) * MILLISECOND;
	arguments = argv + 3;
	while (scenes->name && strcmp(scenes->name, argv[1]) != 0)
		scenes++;
	MUST(scenes->name);
	return scenes;
}

#endif
