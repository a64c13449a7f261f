/*
 * A preload for counting instructions. Callgrind slows a program but not the clock, so work that
 * the clock drives would be counted too often. Here clock_gettime() runs slower, and libgrunning,
 * which calibrates x86-64's counter against it, takes the counter for as much slower.
 *
 * The factor is below callgrind's own for every operation that is counted, so some of that bias
 * remains, and counts against us. A program that sleeps until an absolute time cannot use this.
 */
#include "base/time.h"

#include <sys/syscall.h>
#include <unistd.h>

#define SLOWER 15

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	if (syscall(SYS_clock_gettime, clock, time) != 0)
		return -1;
	*time = to_timespec((time->tv_sec * SECOND + time->tv_nsec) / SLOWER);
	return 0;
}
