/*
 * A program that knows nothing of tracing. Its threads leave the CPU in every way, and at the end
 * it prints each one's ledger: id, running, syscall, lifetime, switches, preemptions.
 */
#include "base/atomic.h"
#include "base/compiler.h"

#include <grunning/rt.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ROUNDS 100

static grt_mutex mutex;
static bool hogs_may_end;

static void check(int error)
{
	if (error)
		abort();
}

static void burn(int64_t nanos)
{
	for (int64_t end = grunning_cpu_time() + nanos; grunning_cpu_time() < end;)
		continue;
}

static void yielder(UNUSED void *arg)
{
	for (int i = 0; i < 20 * ROUNDS; i++)
		grt_yield();
}

static void sleeper(UNUSED void *arg)
{
	for (int i = 0; i < 10; i++) {
		check(grt_sleep(100 * MICROSECOND));
		burn(20 * MICROSECOND);
	}
}

static void locker(UNUSED void *arg)
{
	for (int i = 0; i < ROUNDS; i++) {
		check(grt_mutex_lock(&mutex));
		grt_yield();
		check(grt_mutex_unlock(&mutex));
	}
}

static void blocker(UNUSED void *arg)
{
	for (int i = 0; i < 5; i++) {
		grt_blocking_begin();
		usleep(2000);
		grt_blocking_end();
	}
}

static void hog(UNUSED void *arg)
{
	for (int i = 0; i < 30 || !load(hogs_may_end); i++)
		burn(MILLISECOND);
}

/* A thread that is in a queue changes state only when its turn comes. */
static void suspend_briefly(grt_thread *thread)
{
	struct grunning_snapshot it = { .size = sizeof(it) };

	check(grt_suspend(thread));
	do {
		poll(NULL, 0, 1);
		check(grunning_task_snapshot(grt_thread_task(thread), &it));
	} while (it.state != GRUNNING_WAIT_SUSPENDED);
	check(grt_resume(thread));
}

static void print_ledger(grt_thread *thread)
{
	struct grunning_snapshot it = { .size = sizeof(it) };

	check(grt_wait(thread, GRT_FOREVER));
	check(grunning_task_snapshot(grt_thread_task(thread), &it));
	printf("%" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRIu64 " %" PRIu64 "\n", it.id,
	       it.state_ns[GRUNNING_RUNNING], it.state_ns[GRUNNING_SYSCALL], it.lifetime_ns,
	       it.switches, it.preemptions);
	check(grt_join(thread));
}

static void run(UNUSED void *arg)
{
	static void (*const roles[])(void *) = { hog, yielder, sleeper, locker, blocker };
	grt_thread *threads[4 * ARRAY_SIZE(roles)];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		check(grt_spawn(&threads[i], roles[i % ARRAY_SIZE(roles)], NULL, NULL));
	for (int i = 0; i < 5; i++) {
		check(grt_sleep(MILLISECOND));
		suspend_briefly(threads[0]);
	}
	store(hogs_may_end, true);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		print_ledger(threads[i]);
}

int main(void)
{
	struct grt_opts opts = { .size = sizeof(opts), .workers = 2, .quantum_ns = MILLISECOND };

	return grt_run(run, NULL, &opts) ? EXIT_FAILURE : EXIT_SUCCESS;
}
