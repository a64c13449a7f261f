/*
 * What an event costs the thread that makes it. Events come in bursts that fit a ring, so that none
 * is dropped: a drop is cheaper, and would flatter us. Prints a name and the mean nanoseconds of
 * each operation.
 */
#include "bench/bench.h"

#include <grunning/rt.h>
#include <grunning/trace.h>

#define BURST 10000
#define BURSTS 20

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
	int64_t nanos;
} operations[] = {
	{ .name = "off", .burst = emit_bare },
	{ .name = "bare", .burst = emit_bare, .is_traced = true },
	{ .name = "uid", .burst = emit_with_uid, .is_traced = true },
	{ .name = "text", .burst = emit_with_text, .is_traced = true },
	{ .name = "yield", .burst = yield },
	{ .name = "traced-yield", .burst = yield, .is_traced = true },
};

static void time_bursts(struct operation *op)
{
	op->nanos = 0;
	for (int i = 0; i < BURSTS; i++) {
		int64_t start = read_clock(CLOCK_MONOTONIC);

		op->burst();
		op->nanos += read_clock(CLOCK_MONOTONIC) - start;
		grt_sleep(10 * MILLISECOND);
	}
}

static void time_all(bool is_traced)
{
	for (struct operation *op = operations; op < operations + ARRAY_SIZE(operations); op++)
		if (op->is_traced == is_traced)
			time_bursts(op);
}

static void run(UNUSED void *arg)
{
	struct grunning_trace_result result = { .size = sizeof(result) };
	struct operation warm_up = { .burst = emit_with_text };

	REQUIRE(!grunning_event_define(&event, "bench", "step"));
	time_all(false);
	REQUIRE(!grunning_trace_start("/dev/null", NULL));
	time_bursts(&warm_up); /* so that the ring's pages are there */
	time_all(true);
	REQUIRE(!grunning_trace_stop(&result));
	REQUIRE(!result.dropped && result.events > (uint64_t)BURST * BURSTS * 5);
	for (struct operation *op = operations; op < operations + ARRAY_SIZE(operations); op++)
		printf("%s %.2f\n", op->name, (double)op->nanos / BURST / BURSTS);
}

int main(void)
{
	REQUIRE(!grt_run(run, NULL, NULL));
	return 0;
}
