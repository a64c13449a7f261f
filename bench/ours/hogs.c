/*
 * Eight threads with no checkpoint share one worker, malloc and a pthread mutex. Prints:
 *  - their time in ns one after another on a plain pthread, and together on the runtime;
 *  - the 99th percentile of a 1 ms sleeper's lateness meanwhile, in ns;
 *  - from a further run, the calls to nanosleep() and poll() that they made, and the EINTRs.
 */
#include "bench/bench.h"

#include <grunning/rt.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#define HOGS 8
#define ITERATIONS 1000000
#define ITERATIONS_PER_CALL 10000
#define SAMPLES_MAX 100000

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long shared_count;

static bool hogs_block;
static atomic_long calls, interruptions;

static atomic_bool hogs_done;
static int64_t lateness[SAMPLES_MAX];
static size_t samples;

static void block_unannounced(void)
{
	struct timespec nap = to_timespec(200 * MICROSECOND);
	int result = atomic_fetch_add(&calls, 1) % 2 ? nanosleep(&nap, NULL) : poll(NULL, 0, 1);

	interruptions += result < 0 && errno == EINTR;
}

/* About half its time is spent holding the mutex. */
static void hog(UNUSED void *arg)
{
	for (long i = 1; i <= ITERATIONS; i++) {
		volatile char *block = malloc(16 + i * 97 % 4096);

		REQUIRE(block);
		*block = 1;
		pthread_mutex_lock(&mutex);
		burn(60);
		shared_count++;
		pthread_mutex_unlock(&mutex);
		burn(40);
		free((void *)block);
		if (hogs_block && i % ITERATIONS_PER_CALL == 0)
			block_unannounced();
	}
}

/* Not on the main thread: glibc's locks are cheaper while a process has only one. */
static void *run_in_series(void *elapsed)
{
	int64_t start = read_clock(CLOCK_MONOTONIC);

	for (int i = 0; i < HOGS; i++)
		hog(NULL);
	*(int64_t *)elapsed = read_clock(CLOCK_MONOTONIC) - start;
	return NULL;
}

static void sleeper(UNUSED void *arg)
{
	while (!hogs_done && samples < SAMPLES_MAX) {
		int64_t due = grt_now() + MILLISECOND;

		grt_sleep(MILLISECOND);
		lateness[samples++] = grt_now() - due;
	}
}

static void run_together(void *elapsed)
{
	grt_thread *threads[HOGS];
	int64_t start = grt_now();

	if (!hogs_block) {
		REQUIRE(grt_spawn(NULL, sleeper, NULL, NULL) == 0);
		grt_yield();
	}
	for (int i = 0; i < HOGS; i++)
		REQUIRE(grt_spawn(&threads[i], hog, NULL, NULL) == 0);
	for (int i = 0; i < HOGS; i++)
		grt_join(threads[i]);
	*(int64_t *)elapsed = grt_now() - start;
	hogs_done = true;
}

static int ascending(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

int main(void)
{
	struct grt_opts opts = { .size = sizeof(opts), .workers = 1 };
	int64_t series, together, blocking;
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, run_in_series, &series) == 0);
	REQUIRE(pthread_join(thread, NULL) == 0);
	REQUIRE(grt_run(run_together, &together, &opts) == 0);
	hogs_block = true;
	REQUIRE(grt_run(run_together, &blocking, &opts) == 0);
	REQUIRE(shared_count == 3L * HOGS * ITERATIONS && samples > 0);

	qsort(lateness, samples, sizeof(*lateness), ascending);
	printf("%" PRId64 " %" PRId64 " %" PRId64 " %ld %ld\n", series, together,
	       lateness[samples * 99 / 100], (long)calls, (long)interruptions);
	return 0;
}
