/* The kernel's clocks, as nanoseconds. */
#ifndef GRUNNING_BASE_TIME_H
#define GRUNNING_BASE_TIME_H

#include "base/compiler.h"

#include <errno.h>
#include <sys/time.h>
#include <time.h>

/* Reads 0 from the clock of a thread that has exited. Keeps errno. */
static inline int64_t read_clock(clockid_t clock)
{
	struct timespec time = { 0 };
	int saved = errno;

	clock_gettime(clock, &time);
	errno = saved;
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec to_timespec(int64_t nanos)
{
	return (struct timespec){ .tv_sec = nanos / SECOND, .tv_nsec = nanos % SECOND };
}

static inline int64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

#endif
