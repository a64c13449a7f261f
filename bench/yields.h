/*
 * The loops of yields, which ours/micro.c and peers/fiber.cc share so that both run the same code.
 * The includer defines the two functions that are only declared here. There is one processor.
 */
#ifndef GRUNNING_BENCH_YIELDS_H
#define GRUNNING_BENCH_YIELDS_H

#include "bench/bench.h"

#define SLICE_STEPS 1600

static ALWAYS_INLINE void yield_now(void);

/* Runs body(0) to body(number - 1) in a thread each, and waits for them. */
static void run_threads(long number, void (*body)(long index));

static struct {
	long threads, each; /* how many take turns, and how many turns each has */
	long started, yields;
	int64_t began, ended;
	long yields_timed;
} turns;

static ALWAYS_INLINE void pass_turn(void)
{
	turns.yields++;
	yield_now();
}

static void begin_turns(void)
{
	if (__atomic_add_fetch(&turns.started, 1, __ATOMIC_RELAXED) == turns.threads)
		turns.began = read_clock(CLOCK_MONOTONIC);
	while (__atomic_load_n(&turns.started, __ATOMIC_RELAXED) < turns.threads)
		yield_now();
}

/* Threads that really take turns end together. */
static void end_turns(void)
{
	if (turns.ended)
		return;
	turns.ended = read_clock(CLOCK_MONOTONIC);
	turns.yields_timed = turns.yields;
	REQUIRE(turns.yields >= turns.threads * (turns.each - turns.each / 20));
}

/* Prints the time of a turn, from when all threads have started until the first one ends. */
static void take_turns(long count, long threads, void (*body)(long index))
{
	turns.threads = threads;
	turns.each = count / threads;
	REQUIRE(turns.each > 0);
	run_threads(threads, body);
	printf("%.2f\n", (double)(turns.ended - turns.began) / (double)turns.yields_timed);
}

static void only_yield(UNUSED long index)
{
	begin_turns();
	for (long left = turns.each; left > 0; left--)
		pass_turn();
	end_turns();
}

/* The asm keeps the call from becoming a jump, and its text keeps the functions from merging. */
#define CALLER(name, callee)                             \
	static NOINLINE void name(void)                  \
	{                                                \
		callee();                                \
		__asm__ volatile("/* " #name " */" : :); \
	}

CALLER(shallow_site, pass_turn)
CALLER(deep_site, pass_turn)
CALLER(deep_middle, deep_site)
CALLER(deep_outer, deep_middle)

static void yield_from_own_site(long index)
{
	begin_turns();
	if (index == 0)
		for (long left = turns.each; left > 0; left--)
			shallow_site();
	else
		for (long left = turns.each; left > 0; left--)
			deep_outer();
	end_turns();
}

static NOINLINE void work_slice(void)
{
	burn(SLICE_STEPS);
}

static NOINLINE void work_alone(long slices)
{
	for (; slices > 0; slices--)
		work_slice();
}

static NOINLINE void work_in_turns(long slices)
{
	for (; slices > 0; slices--) {
		work_slice();
		pass_turn();
	}
}

static NOINLINE void pass_turns(long count)
{
	for (; count > 0; count--)
		pass_turn();
}

static void work_and_yield(UNUSED long index)
{
	begin_turns();
	work_in_turns(turns.each);
	end_turns();
}

#define GROUP_BLOCKS 10
#define EMPTY_PER_SLICE 10

/* What the second thread of alternate_blocks() is to do next. It clears `run` when done. */
static struct {
	void (*run)(long count);
	long count;
} next_block;

/* Both threads run the block. The switches before it pay for whatever fell due earlier. */
static int64_t time_in_turns(void (*run)(long count), long count)
{
	yield_now();
	next_block.run = run;
	next_block.count = count;

	long yields = turns.yields;
	int64_t start = read_clock(CLOCK_MONOTONIC);

	run(count);

	int64_t spent = read_clock(CLOCK_MONOTONIC) - start;

	turns.yields_timed += turns.yields - yields;
	while (next_block.run)
		yield_now();
	return spent;
}

static void follow_blocks(void)
{
	while (!turns.ended) {
		if (next_block.run) {
			next_block.run(next_block.count);
			next_block.run = NULL;
		}
		yield_now();
	}
}

/*
 * Three kinds of block alternate: work with no yield, the same work with yields, and empty yields.
 * Their lengths vary, so that periodic work cannot keep to one kind. A group of them is long enough
 * to hold its share of what is done each millisecond. Prints its times, and returns its slices.
 */
static long time_group(void)
{
	static long block;
	int64_t alone = 0, in_turns = 0, empty = 0;
	long slices = 0;

	for (int i = 0; i < GROUP_BLOCKS; i++) {
		long each = 25 + block++ * 7 % 50;
		int64_t start = read_clock(CLOCK_MONOTONIC);

		work_alone(2 * each);
		alone += read_clock(CLOCK_MONOTONIC) - start;
		in_turns += time_in_turns(work_in_turns, each);
		empty += time_in_turns(pass_turns, EMPTY_PER_SLICE * each);
		slices += 2 * each;
	}
	printf("%.2f %.2f %.0f\n", (double)(in_turns - alone) / (double)slices,
	       (double)empty / EMPTY_PER_SLICE / (double)slices, (double)alone / (double)slices);
	return slices;
}

static void lead_blocks(void)
{
	long slices = 0;

	while (slices < 2 * turns.each)
		slices += time_group();
	turns.ended = read_clock(CLOCK_MONOTONIC);
	REQUIRE(turns.yields_timed >= (1 + EMPTY_PER_SLICE) * (slices - slices / 100));
}

static void alternate_blocks(long index)
{
	begin_turns();
	if (index == 0)
		lead_blocks();
	else
		follow_blocks();
}

/* Prints lines of three times: what a switch adds to a slice, an empty yield, and a slice. */
static void time_slices(long count)
{
	turns.threads = 2;
	turns.each = count / 2;
	run_threads(2, alternate_blocks);
}

/* False if the operation is not one of these. */
static bool run_yields(const char *operation, long count, long threads)
{
	if (!strcmp(operation, "yield"))
		take_turns(count, threads, only_yield);
	else if (!strcmp(operation, "sites"))
		take_turns(count, 2, yield_from_own_site);
	else if (!strcmp(operation, "slices"))
		time_slices(count);
	else if (!strcmp(operation, "work-and-yield"))
		take_turns(count, 2, work_and_yield);
	else if (!strcmp(operation, "work"))
		work_alone(count);
	else
		return false;
	return true;
}

#endif
