/* What the benchmark programs share. A benchmark that goes wrong must die, not report a time. */
#ifndef GRUNNING_BENCH_H
#define GRUNNING_BENCH_H

#include "base/time.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : bench_fail(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static inline void bench_fail(const char *file, int line,
							const char *condition)
{
	fprintf(stderr, "%s:%d: failed: %s (errno: %s)\n", file, line, condition, strerror(errno));
	_Exit(EXIT_FAILURE);
}

static inline long parse_count(const char *text)
{
	char *end;
	long count = strtol(text, &end, 10);

	REQUIRE(count > 0 && !*end);
	return count;
}

/* A fixed amount of work, of about a nanosecond a step. */
static inline void burn(long steps)
{
	for (uint64_t value = 1; steps > 0; steps--) {
		value = value * UINT64_C(6364136223846793005) + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

#endif
