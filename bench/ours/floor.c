/*
 * The floors under any accounting: floor counter|switch|both COUNT. They are a bare read of the
 * CPU's counter, the runtime's own switch of stacks, and the two in one loop, where they can
 * overlap.
 */
#include "bench/bench.h"
#include "libgrunning/clock/clock.h"
#include "runtime/arch/context.h"

static long left;
static bool reads;
static struct context saved[2];
static struct arrival arrival;
static spinlock lock;

/* Both sides share this code, as yielding threads do, so that every return is predicted. */
static NOINLINE void alternate(struct context *own, struct context *other)
{
	while (left-- > 0) {
		if (reads)
			counter_read();
		rt_context_switch(&arrival, other, &lock, own);
	}
}

static void second_side(UNUSED void *argument)
{
	alternate(&saved[1], &saved[0]);
	rt_context_switch(&arrival, &saved[0], &lock, &saved[1]);
}

int main(int argc, char **argv)
{
	static char stack[64 << 10] CACHE_ALIGNED;
	struct fp_control fp_control;

	REQUIRE(argc == 3);
	left = parse_count(argv[2]);
	if (!strcmp(argv[1], "counter")) {
		for (long count = left; count > 0; count--)
			counter_read();
		return 0;
	}
	reads = !strcmp(argv[1], "both");
	REQUIRE(reads || !strcmp(argv[1], "switch"));
	fp_control_save(&fp_control);
	saved[1].sp = context_make(stack + sizeof(stack), second_side, NULL, &fp_control);
	alternate(&saved[0], &saved[1]);
	return 0;
}
