/* sleepers COUNT: prints the bytes that each sleeping thread takes, page tables included. */
#include "base/file.h"
#include "bench/bench.h"

#include <grunning/rt.h>
#include <unistd.h>

static long count;
static grt_waitgroup awake;

static long status_bytes(const char *key)
{
	static char status[8192];

	REQUIRE(read_small_file("/proc/self/status", status, sizeof(status)));

	const char *line = strstr(status, key);

	REQUIRE(line);
	return strtol(line + strlen(key), NULL, 10) * 1024;
}

static long footprint(void)
{
	return status_bytes("VmRSS:") + status_bytes("VmSwap:") + status_bytes("VmPTE:");
}

static void sleeper(UNUSED void *arg)
{
	grt_waitgroup_add(&awake, -1);
	grt_sleep(3600 * SECOND);
}

static void measure(UNUSED void *arg)
{
	long before = footprint();

	grt_waitgroup_add(&awake, count);
	for (long i = 0; i < count; i++)
		REQUIRE(grt_spawn(NULL, sleeper, NULL, NULL) == 0);
	grt_waitgroup_wait(&awake, GRT_FOREVER);
	printf("%ld\n", (footprint() - before) / count);
	_exit(fflush(stdout) != 0);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	count = parse_count(argv[1]);
	return grt_run(measure, NULL, NULL) != 0;
}
