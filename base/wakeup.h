/*
 * Telling the kernel how soon, and where, to run a kernel thread that wakes. None of it changes a
 * thread's share of the CPU, or needs privilege. All of it keeps errno. None of it is tried under
 * seccomp, since filters such as systemd's `~@resources` kill for these calls.
 */
#ifndef GRUNNING_BASE_WAKEUP_H
#define GRUNNING_BASE_WAKEUP_H

#include "base/syscall.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

/*
 * Time slices, in microseconds; the kernel takes none under 100. A thread that wakes with a shorter
 * one than the thread on its CPU preempts that, and otherwise may wait for the kernel's next tick.
 * Kernels before 6.12 ignore it.
 */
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

/* With `tid` 0, the caller's. Leaves a thread of another policy alone. */
static inline void set_wakeup(pid_t tid, enum wakeup wakeup)
{
	struct kernel_sched_attr attr = { 0 };
	int saved = errno;

	if (!is_under_seccomp() && !syscall(SYS_sched_getattr, tid, &attr, sizeof(attr), 0) &&
	    attr.policy == SCHED_OTHER) {
		attr.slice_ns = (uint64_t)wakeup * MICROSECOND;
		syscall(SYS_sched_setattr, tid, &attr, 0);
	}
	errno = saved;
}

static inline bool set_affinity(pid_t tid, const cpu_set_t *cpus)
{
	return !raw_syscall3(SYS_sched_setaffinity, tid, sizeof(*cpus), (long)cpus);
}

static inline bool get_affinity(pid_t tid, cpu_set_t *cpus)
{
	CPU_ZERO(cpus);
	return raw_syscall3(SYS_sched_getaffinity, tid, sizeof(*cpus), (long)cpus) > 0;
}

/* Narrows the thread's CPUs to one of them. If that works, restore_affinity() must follow. */
static inline bool narrow_affinity(pid_t tid, int cpu, cpu_set_t *before)
{
	cpu_set_t one;

	if (is_under_seccomp() || !get_affinity(tid, before) || CPU_COUNT(before) < 2 ||
	    !CPU_ISSET(cpu, before))
		return false;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	return set_affinity(tid, &one);
}

/* The kernel remembers a mask. If only a cpuset narrowed it, it must not, since that may change. */
static inline void restore_affinity(pid_t tid, const cpu_set_t *before)
{
	cpu_set_t cpus;

	memset(&cpus, 0xff, sizeof(cpus));
	if (!set_affinity(tid, &cpus) || !get_affinity(tid, &cpus) || !CPU_EQUAL(&cpus, before))
		set_affinity(tid, before);
}

#endif
