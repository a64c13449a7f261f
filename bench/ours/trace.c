/*
 * What an event costs the thread that makes it. Events come in bursts that fit a ring, so that none
 * is dropped: a drop is cheaper, and would flatter us. Prints a name and the median nanoseconds of
 * each operation.
 */
#include "bench/bench.h"

#include <grunning/rt.h>
#include <grunning/trace.h>

#define BURST 40000
#define BURSTS 41

static grunning_event *event;

static void emit_bare(void)
{
	for (int i = 0; i < BURST; i++)
		grunning_event_emit(event, NULL, NULL);
}

static void emit_with_uid(void)
{
	for (int i = 0; i < BURST; i++)
		grunning_event_emit(event, "query.1234", NULL);
}

static void emit_with_text(void)
{
	for (int i = 0; i < BURST; i++)
		grunning_event_emit(event, "query.1234", "scan of orders by date");
}

static void yield_half(UNUSED void *arg)
{
	for (int i = 0; i < BURST / 2; i++)
		grt_yield();
}

static void yield(void)
{
	grt_thread *partner;

	REQUIRE(!grt_spawn(&partner, yield_half, NULL, NULL));
	yield_half(NULL);
	REQUIRE(!grt_join(partner));
}

static struct operation {
	const char *name;
	void (*burst)(void);
	bool is_traced;
	int64_t nanos[BURSTS];
} operations[] = {
	{ .name = "off", .burst = emit_bare },
	{ .name = "bare", .burst = emit_bare, .is_traced = true },
	{ .name = "uid", .burst = emit_with_uid, .is_traced = true },
	{ .name = "text", .burst = emit_with_text, .is_traced = true },
	{ .name = "yield", .burst = yield },
	{ .name = "traced-yield", .burst = yield, .is_traced = true },
};

static void time_bursts(bool is_traced)
{
	for (int i = 0; i < BURSTS; i++) {
		for (struct operation *op = operations; op < operations + ARRAY_SIZE(operations);
		     op++) {
			if (op->is_traced != is_traced)
				continue;

			int64_t start = read_clock(CLOCK_MONOTONIC);

			op->burst();
			op->nanos[i] = read_clock(CLOCK_MONOTONIC) - start;
			grt_sleep(15 * MILLISECOND);
		}
	}
}

static int compare(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static void run(UNUSED void *arg)
{
	struct grunning_trace_result result = { .size = sizeof(result) };

	REQUIRE(!grunning_event_define(&event, "bench", "step"));
	time_bursts(false);
	REQUIRE(!grunning_trace_start("/dev/null", NULL));
	time_bursts(true);
	REQUIRE(!grunning_trace_stop(&result));
	REQUIRE(!result.dropped && result.events > (uint64_t)BURST * BURSTS * 4);
	for (struct operation *op = operations; op < operations + ARRAY_SIZE(operations); op++) {
		qsort(op->nanos, BURSTS, sizeof(*op->nanos), compare);

		int64_t median = op->nanos[BURSTS / 2];

		printf("%s %.2f\n", op->name, (double)median / BURST);
	}
}

int main(void)
{
	REQUIRE(!grt_run(run, NULL, NULL));
	return 0;
}
