/*
 * Writes a made-up trace of COUNT events, for timing the analysis.
 *
 * usage: events ours|radical COUNT
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORKERS 8
#define THREADS 1000 /* of each worker */
#define BATCH_SWITCHES 1000
#define TASKS_AT_ONCE 1000

static unsigned seed = 1;

static void stamp(int64_t nanos)
{
	printf("%" PRId64 ".%09" PRId64 ",", nanos / 1000000000, nanos % 1000000000);
}

/* As the recorder writes it: a batch from each worker in turn, so that times overlap. */
static void write_ours(int64_t count)
{
	int64_t clocks[WORKERS] = { 0 };

	puts("#time,event,uid,msg\n0,trace_version,,1\n0,trace_partition,1,events");
	for (int batch = 0; count > 0; batch++, count -= 3 * BATCH_SWITCHES) {
		int worker = batch % WORKERS;
		int64_t *now = &clocks[worker];

		stamp(*now);
		printf("trace_source,worker.%d,\n", worker);
		for (int i = 0; i < BATCH_SWITCHES; i++) {
			int thread = worker * THREADS + rand_r(&seed) % THREADS;

			stamp(*now += rand_r(&seed) % 300);
			printf("runnable,thread.%d,worker.%d\n", thread, worker);
			stamp(*now += rand_r(&seed) % 300);
			printf("running,thread.%d,\n", thread);
			stamp(*now += rand_r(&seed) % 5000);
			printf("wait:io,thread.%d,\n", thread);
		}
	}
	stamp(clocks[0]);
	puts("END,,");
}

/* A new entity for every five events, and neighbouring lines out of order. */
static void write_radical(int64_t count)
{
	static const char *const steps[] = { "launch_start", "exec_start", "app_start", "exec_stop",
					     "launch_stop" };

	puts("#time,event,comp,thread,uid,state,msg");
	for (int64_t line = 0; line < count; line++) {
		int64_t round = line / TASKS_AT_ONCE;

		stamp((1700000000 + round) * 1000000000 + rand_r(&seed) % 1000000000);
		printf("%s,agent,MainThread,task.%06" PRId64 ",AGENT_EXECUTING,\n",
		       steps[round % 5], round / 5 * TASKS_AT_ONCE + line % TASKS_AT_ONCE);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("usage: events ours|radical COUNT\n", stderr);
		return 2;
	}
	(strcmp(argv[1], "ours") ? write_radical : write_ours)(strtoll(argv[2], NULL, 10));
	return fflush(stdout) || ferror(stdout);
}
