/* What the tests on the machine's own clocks share. */
#ifndef GRUNNING_TESTS_LEDGER_MACHINE_H
#define GRUNNING_TESTS_LEDGER_MACHINE_H

#include "base/time.h"
#include "tests/libgrunning/ledger/fixture.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static inline int64_t kernel_cpu(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* Returns what the kernel says that it took. */
static inline int64_t burn(int64_t nanos)
{
	int64_t start = kernel_cpu(), now;

	while ((now = kernel_cpu()) < start + nanos)
		continue;
	return now - start;
}

static inline bool is_near(int64_t value, int64_t truth)
{
	return grunning_difference(value, truth) <= truth / 20;
}

/* A process that spins on the one CPU to which the caller is now confined. */
static inline pid_t start_rival(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	assert_equal(sched_setaffinity(0, sizeof(one), &one), 0);

	pid_t parent = getpid(), rival = fork();

	cr_assert(rival >= 0);
	if (rival)
		return rival;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == parent)
		continue;
	_exit(0);
}

#endif
