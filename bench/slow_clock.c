/*
 * A preload for counting instructions. Callgrind slows a program but not the clock, so work that
 * the clock drives would be counted too often. Here clock_gettime() runs slower, and libgrunning,
 * which calibrates x86-64's counter against it, takes the counter for as much slower. A wait on a
 * futex, which is how the monitor sleeps between its ticks, times out as much later.
 *
 * The factor is below callgrind's own for every operation that is counted, so such work is still
 * somewhat overcounted. A program that sleeps until an absolute time cannot use this.
 */
#include "base/syscall.h"
#include "base/time.h"

#include <linux/futex.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#define SLOWER 15

/* With NO_TICKS set, the monitor hardly wakes. On a busy machine it would revoke the lock's bias.
 */
#define SLOWER_WITHOUT_TICKS 10000
#define MAX_ERRNO 4095

static int64_t to_nanos(const struct timespec *time)
{
	return time->tv_sec * SECOND + time->tv_nsec;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* Like libc's own, it passes on six arguments however many there are. */
long syscall(long number, ...)
{
	struct timespec timeout;
	long word[6];
	va_list list;

	va_start(list, number);
	for (size_t i = 0; i < ARRAY_SIZE(word); i++)
		word[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_futex && (int)word[1] == FUTEX_WAIT_PRIVATE && word[3]) {
		timeout = to_timespec(to_nanos((struct timespec *)word[3]) *
				      (getenv("NO_TICKS") ? SLOWER_WITHOUT_TICKS : SLOWER));
		word[3] = (long)&timeout;
	}

	long result = raw_syscall(number, word[0], word[1], word[2], word[3], word[4], word[5]);

	if (result >= 0 || result < -MAX_ERRNO)
		return result;
	errno = (int)-result;
	return -1;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	if (syscall(SYS_clock_gettime, clock, time) != 0)
		return -1;
	*time = to_timespec(to_nanos(time) / SLOWER);
	return 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
