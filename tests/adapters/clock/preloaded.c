/* A program that knows nothing of grunning, with libgrunning-clock.so preloaded. */
#include "base/time.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The stated bound: the time since the last settle. A hypervisor may steal a whole gap of it. */
#define BOUND (MILLISECOND + 100 * MICROSECOND)

static void need_the_preload(void)
{
	Dl_info found;

	cr_assert(dladdr(dlsym(RTLD_DEFAULT, "clock_gettime"), &found));
	cr_assert(strstr(found.dli_fname, "libgrunning-clock.so"), "%s answers", found.dli_fname);
}

TestSuite(preloaded, .init = need_the_preload, .timeout = 60);

static int64_t by_syscall(clockid_t clock)
{
	struct timespec time;

	syscall(SYS_clock_gettime, clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

/* Returns how many readings went back, or were further from the kernel's than the bound. */
static void *follow_the_kernel(UNUSED void *arg)
{
	intptr_t wrong = 0;
	int64_t last = 0;

	for (int i = 0; i < 50000; i++) {
		int64_t before = by_syscall(CLOCK_THREAD_CPUTIME_ID);
		int64_t ours = read_clock(CLOCK_THREAD_CPUTIME_ID);

		wrong += ours < last || ours < before - BOUND ||
			 ours > by_syscall(CLOCK_THREAD_CPUTIME_ID) + BOUND;
		last = ours;
		if (i % 5000 == 0)
			usleep(3000);
	}
	return (void *)wrong;
}

Test(preloaded, each_threads_clock_follows_the_kernels)
{
	pthread_t thread;
	void *wrong;

	cr_assert_eq(pthread_create(&thread, NULL, follow_the_kernel, NULL), 0);
	cr_assert_null(follow_the_kernel(NULL));
	pthread_join(thread, &wrong);
	cr_assert_null(wrong);
}

Test(preloaded, it_starts_from_zero_in_the_child_of_a_fork)
{
	int status;

	follow_the_kernel(NULL);

	pid_t child = fork();

	if (!child)
		_exit(follow_the_kernel(NULL) != NULL);
	cr_assert_eq(waitpid(child, &status, 0), child);
	cr_assert_eq(status, 0);
}

Test(preloaded, other_clocks_and_their_errors_pass_through)
{
	static const clockid_t clocks[] = { CLOCK_MONOTONIC, CLOCK_BOOTTIME,
					    CLOCK_PROCESS_CPUTIME_ID };
	struct timespec time;

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		int64_t before = by_syscall(clocks[i]), ours = read_clock(clocks[i]);

		cr_assert(before <= ours && ours <= by_syscall(clocks[i]));
	}
	cr_assert(clock_gettime(1000, &time) == -1 && errno == EINVAL);
}
