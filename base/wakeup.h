/*
 * A kernel thread that wakes with a shorter time slice than the one on its CPU preempts that, and
 * otherwise may wait for the kernel's next tick. A slice changes no thread's share of the CPU, and
 * needs no privilege. Kernels before 6.12 ignore it.
 */
#ifndef GRUNNING_BASE_WAKEUP_H
#define GRUNNING_BASE_WAKEUP_H

#include "base/compiler.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Time slices, in microseconds. The kernel takes none under 100. */
enum wakeup {
	WAKEUP_DEFAULT = 0,
	WAKEUP_FIRST = 100,
	WAKEUP_SOON = 300,
};

/* The first version of the kernel's struct sched_attr, which only the newest libcs declare. */
struct kernel_sched_attr {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t slice_ns, deadline, period;
};

/* With `tid` 0, the caller's. Leaves a thread of another policy alone, and keeps errno. */
static inline void set_wakeup(pid_t tid, enum wakeup wakeup)
{
	struct kernel_sched_attr attr = { 0 };
	int saved = errno;

	if (!syscall(SYS_sched_getattr, tid, &attr, sizeof(attr), 0) &&
	    attr.policy == SCHED_OTHER) {
		attr.slice_ns = (uint64_t)wakeup * MICROSECOND;
		syscall(SYS_sched_setattr, tid, &attr, 0);
	}
	errno = saved;
}

#endif
