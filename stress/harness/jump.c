/*
 * A clock that jumps. The libraries find this clock_gettime() before libc's, so an installed
 * libgrunning can be tested against a bad clock with no hook of its own.
 */
#include "base/time.h"
#include "stress/harness/scenario.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

static int (*libc_clock_gettime)(clockid_t, struct timespec *);
static int64_t clock_error;

__attribute__((constructor)) static void find_libc_clock(void)
{
	libc_clock_gettime =
		(int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime");
}

void set_clock_error(int64_t nanos)
{
	store(clock_error, nanos);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
EXPORT int clock_gettime(clockid_t clock, struct timespec *time)
{
	int result = libc_clock_gettime ? libc_clock_gettime(clock, time)
					: (int)syscall(SYS_clock_gettime, clock, time);
	int64_t error = load(clock_error);

	if (error && !result && clock == CLOCK_MONOTONIC)
		*time = to_timespec(time->tv_sec * SECOND + time->tv_nsec + error);
	return result;
}
