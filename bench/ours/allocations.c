/*
 * Both modes take turns between malloc(), which a profiler sees, and glibc's own name for it, which
 * it does not. So a noisy machine slows both alike.
 *
 * paced RATE SECONDS: allocates from three sites, and sleeps in between. Prints the CPU time that
 * being seen has added, the CPU time of the parent process, and each site's bytes.
 *
 * pairs: prints the nanoseconds that a malloc() and a free() take together, unseen and seen.
 */
#include "base/time.h"
#include "probes/profiler/alloc/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEPS_PER_SECOND 100
#define KEPT 1024
#define PAIRS 1000000

void *__libc_malloc(size_t size);
void __libc_free(void *block);

static struct side {
	void *(*allocate)(size_t size);
	void (*release)(void *block);
	uint64_t random;
	uint64_t bytes[3];
	int64_t time;
	void *kept[KEPT];
} sides[] = { { .allocate = __libc_malloc, .release = __libc_free },
	      { .allocate = malloc, .release = free } };

static struct side *const unseen = &sides[0], *const seen = &sides[1];

static ALWAYS_INLINE void replace_one(struct side *side, int site, size_t size)
{
	void **place = &side->kept[random_below(&side->random, KEPT)];

	side->release(*place);
	*place = side->allocate(size);
	side->bytes[site] += size;
}

/* The three have 45%, 30% and 25% of the bytes. */
static NOINLINE void small_site(struct side *side)
{
	replace_one(side, 0, 16 + random_below(&side->random, 97));
}

static NOINLINE void middling_site(struct side *side)
{
	replace_one(side, 1, 300);
}

static NOINLINE void large_site(struct side *side)
{
	replace_one(side, 2, 1000);
}

static void allocate(struct side *side, int64_t count)
{
	int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID);

	for (int64_t i = 0; i < count; i++) {
		uint64_t draw = random_below(&side->random, 33);

		if (draw < 28)
			small_site(side);
		else if (draw < 32)
			middling_site(side);
		else
			large_site(side);
	}
	side->time += read_clock(CLOCK_THREAD_CPUTIME_ID) - before;
}

static void run_paced(int64_t rate, int64_t seconds)
{
	clockid_t parent;

	/* Let the recorder read the debug information of this program and of libc. */
	allocate(seen, 1);
	seen->time = 0;
	sleep(2);
	if (clock_getcpuclockid(getppid(), &parent))
		abort();

	int64_t start = read_clock(CLOCK_MONOTONIC), parent_before = read_clock(parent);

	for (int64_t step = 0; step < seconds * STEPS_PER_SECOND; step++) {
		struct timespec next = to_timespec(start + (step + 1) * SECOND / STEPS_PER_SECOND);
		int64_t count =
			rate * (step + 1) / STEPS_PER_SECOND - rate * step / STEPS_PER_SECOND;

		allocate(&sides[step % 2], count);
		allocate(&sides[1 - step % 2], count);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
	printf("%ld %ld %lu %lu %lu\n", seen->time - unseen->time,
	       read_clock(parent) - parent_before, seen->bytes[0], seen->bytes[1], seen->bytes[2]);
}

static void run_pairs(void)
{
	unseen->time = seen->time = INT64_MAX;
	for (int round = 0; round < 50; round++) {
		struct side *side = &sides[round % 2];
		int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID);

		for (int i = 0; i < PAIRS; i++)
			side->release(side->allocate(64));
		side->time = min64(side->time, read_clock(CLOCK_THREAD_CPUTIME_ID) - before);
	}
	printf("%.2f %.2f\n", (double)unseen->time / PAIRS, (double)seen->time / PAIRS);
}

int main(int argc, char **argv)
{
	if (argc == 4 && strcmp(argv[1], "paced") == 0) {
		run_paced(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
	} else if (argc == 2 && strcmp(argv[1], "pairs") == 0) {
		run_pairs();
	} else {
		fprintf(stderr, "usage: allocations paced RATE SECONDS | allocations pairs\n");
		return 2;
	}
	return 0;
}
