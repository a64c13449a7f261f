/*
 * libgrunning-clock.so. Preloaded, it answers clock_gettime(CLOCK_THREAD_CPUTIME_ID) from
 * libgrunning's clock for the kernel thread, and passes every other clock on.
 */
#include "base/atomic.h"
#include "base/time.h"

#include <dlfcn.h>
#include <grunning/debug.h>
#include <sys/syscall.h>
#include <unistd.h>

static int ask_kernel(clockid_t clock, struct timespec *time)
{
	return (int)syscall(SYS_clock_gettime, clock, time);
}

/* Other libraries' constructors may run before ours, and dlsym() may itself read a clock. */
static int (*next)(clockid_t clock, struct timespec *time) = ask_kernel;

__attribute__((constructor)) static void find_next(void)
{
	store(next, (__typeof__(next))dlsym(RTLD_NEXT, "clock_gettime"));
}

EXPORT int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	if (clock_id != CLOCK_THREAD_CPUTIME_ID)
		return load(next)(clock_id, tp);
	*tp = to_timespec(grunning_kernel_thread_time());
	return 0;
}
