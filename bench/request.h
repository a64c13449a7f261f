/* What the request servers and their load generator agree on. peers/go/server.go repeats it. */
#ifndef GRUNNING_BENCH_REQUEST_H
#define GRUNNING_BENCH_REQUEST_H

#include "bench/bench.h"

#define PARTS 4
#define PART_STEPS 1000

/* The reply is the request, with each part replaced by its part_result(). */
struct request {
	uint64_t connection, serial;
	uint64_t parts[PARTS];
	uint64_t padding[2];
};

/* About a microsecond of work. */
static inline uint64_t part_result(uint64_t value)
{
	for (int step = 0; step < PART_STEPS; step++) {
		value = value * UINT64_C(6364136223846793005) + 1;
		__asm__ volatile("" : "+r"(value));
	}
	return value;
}

#endif
