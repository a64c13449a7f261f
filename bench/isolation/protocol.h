/* What the isolation benchmark's client and server say to each other. */
#ifndef GRUNNING_BENCH_ISOLATION_PROTOCOL_H
#define GRUNNING_BENCH_ISOLATION_PROTOCOL_H

#include "bench/bench.h"

#define ROWS 100000
#define ROWS_IN_LOOKUP 100

enum request_kind {
	LOOKUP, /* the light tenant's: counts ROWS_IN_LOOKUP rows, from `value` on */
	SCAN,	/* the heavy tenant's: counts all rows */
	USAGE,	/* the CPU time of both tenants so far */
};

/* A reply is its request, with the answer in `value`. */
struct message {
	int64_t kind;
	int64_t value;
	int64_t due;   /* when the client meant to send it */
	int64_t began; /* these two are the server's */
	int64_t ended;
};

static inline int64_t now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

#endif
