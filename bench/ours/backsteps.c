/*
 * backsteps SECONDS: a thread reads its running time while another keeps stopping the world, as a
 * collector does. Prints the reads, the scans, the steps backwards, and the longest one in ns.
 */
#include "bench/bench.h"

#include <grunning/rt.h>
#include <inttypes.h>
#include <stdatomic.h>

struct reader {
	int64_t reads, steps, longest;
} CACHE_ALIGNED;

static atomic_bool stop;

static void read_until_stopped(void *arg)
{
	struct reader *reader = arg;

	for (int64_t last = 0; !stop; reader->reads++) {
		int64_t now = grunning_time();

		reader->steps += now < last;
		reader->longest = max64(reader->longest, last - now);
		last = now;
	}
}

static void scan(void *seconds)
{
	struct reader reader = { 0 };
	int64_t end = grt_now() + *(long *)seconds * SECOND, scans = 0;
	grt_thread *thread;

	REQUIRE(grt_spawn(&thread, read_until_stopped, &reader, NULL) == 0);
	for (; grt_now() < end; scans++) {
		REQUIRE(grt_stop_world() == 0);
		REQUIRE(grt_start_world() == 0);
		grt_sleep(100 * MICROSECOND);
	}
	stop = true;
	grt_join(thread);
	printf("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", reader.reads, scans,
	       reader.steps, reader.longest);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);

	long seconds = parse_count(argv[1]);

	return grt_run(scan, &seconds, NULL) != 0;
}
