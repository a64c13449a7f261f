/* Adds to one load tracker from several threads. Half of the additions go to one hot key. */
#include "bench/bench.h"

#include <grunning/load.h>
#include <pthread.h>

#define KEYS 100000

static grunning_load *tracker;
static long count;

static void *add(void *seed)
{
	uint64_t random = (uintptr_t)seed;

	for (long i = 0; i < count; i++) {
		random = random * UINT64_C(6364136223846793005) + 1;
		grunning_load_add(tracker, i % 2 ? (random >> 32) * KEYS >> 32 : 7,
				  (int64_t)(1000 + (random >> 54)));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct grunning_load_entry top;
	pthread_t threads[64];

	REQUIRE(argc == 3 && grunning_load_create(&tracker, NULL) == 0);

	size_t adders = parse_count(argv[2]);

	REQUIRE(adders <= ARRAY_SIZE(threads));
	count = parse_count(argv[1]) / (long)adders;
	for (size_t i = 0; i < adders; i++)
		REQUIRE(pthread_create(&threads[i], NULL, add, (void *)i) == 0);
	for (size_t i = 0; i < adders; i++)
		pthread_join(threads[i], NULL);
	REQUIRE(grunning_load_top(tracker, &top, 1) == 1 && top.key == 7);
	grunning_load_destroy(tracker);
	return 0;
}
