/*
 * A program that profiles itself continuously, and prints the result as JSON.
 *
 * usage: host SCENE PERIOD_MS DESTINATION [SAMPLER]
 */
#include "tests/probes/profiler/sample/subjects/subject.h"

#include <grunning/probes.h>
#include <grunning/rt.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static grunning_profiler *profiler;

static bool input_ends_within(int millis)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, millis) > 0;
}

static NOINLINE void run_query(UNUSED void *arg)
{
	burn(2 * MILLISECOND);
	STAY_DISTINCT();
}

/* Each query has an account and a thread that were never seen before, as in a real server. */
static void run_queries(UNUSED void *arg)
{
	grunning_account *tenants[2];

	MUST(!grunning_account_create(&tenants[0], NULL, "tenant-a"));
	MUST(!grunning_account_create(&tenants[1], NULL, "tenant-b"));
	for (unsigned n = 0; !input_ends_within(0); n++) {
		struct grt_spawn_opts opts = { .size = sizeof(opts), .name = "query" };
		grt_thread *thread;
		char name[16];

		snprintf(name, sizeof(name), "q%u", n);
		MUST(!grunning_account_create(&opts.account, tenants[n % 2], name));
		MUST(!grt_spawn(&thread, run_query, NULL, &opts));
		grunning_account_release(opts.account);
		grt_join(thread);
		grt_sleep(30 * MILLISECOND);
	}
	grunning_account_release(tenants[0]);
	grunning_account_release(tenants[1]);
}

static void serve(void)
{
	MUST(!grt_run(run_queries, NULL, NULL));
}

static void await_ten_windows(void)
{
	struct grunning_profiler_result so_far = { .size = sizeof(so_far) };

	while (so_far.windows < 10) {
		burn(MILLISECOND);
		usleep(10000);
		MUST(!grunning_profiler_status(profiler, &so_far));
	}
	input_ends_within(-1);
}

static void burst(void)
{
	burn(SECOND);
	input_ends_within(-1);
}

static void fork_often(void)
{
	for (int i = 0; i < 200; i++) {
		int pid = fork(), status;

		/* A fork of a threaded program cannot call ASan's allocator safely. */
		if (!pid && WITH_ASAN)
			_exit(0);
		if (!pid)
			exit(i % 2 && grunning_profiler_stop(profiler, NULL) != -ECHILD);
		MUST(waitpid(pid, &status, 0) == pid && status == 0);
		burn(MILLISECOND);
		usleep(2000);
	}
}

static void leave_by_exit(void)
{
	run_query(NULL);
	exit(0);
}

static void leave_by_pthread_exit(void)
{
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "serve", serve },
		{ "ten-windows", await_ten_windows },
		{ "burst", burst },
		{ "forks", fork_often },
		{ "exit", leave_by_exit },
		{ "pthread_exit", leave_by_pthread_exit },
		{ 0 },
	};
	const struct scene *scene = choose(scenes, argc, argv);
	struct grunning_profiler_opts opts = {
		.size = sizeof(opts), .sampler = arguments[1], .frequency = 499, .period_ns = length
	};
	struct grunning_profiler_result result = { .size = sizeof(result) };

	setenv("GRUNNING_WORKERS", "1", 1);
	if (grunning_profiler_start(&profiler, arguments[0], &opts)) {
		fprintf(stderr, "%s\n", grunning_profiler_message());
		return 1;
	}
	scene->play();

	int64_t before = read_clock(CLOCK_MONOTONIC);

	MUST(!grunning_profiler_stop(profiler, &result));
	printf("{\"samples\": %" PRIu64 ", \"lost\": %" PRIu64 ", \"late\": %" PRIu64
	       ", \"delivered\": %" PRIu64 ", \"dropped\": %" PRIu64 ", \"windows\": %" PRIu64
	       ", \"profiles_dropped\": %" PRIu64 ", \"stop_ns\": %" PRId64 "}\n",
	       result.samples, result.lost, result.late, result.delivered, result.dropped,
	       result.windows, result.profiles_dropped, read_clock(CLOCK_MONOTONIC) - before);
	puts(grunning_profiler_message());
	return 0;
}
