/*
 * Compares each thread's clocks with the kernel's CPU clock, summed over its slices. Prints a line
 * for each: the CPU clock's source, the slice length in microseconds, and the error of CPU time and
 * of running time in percent.
 *
 * All threads share one kernel thread. Each reads its clock just before it switches, and is due
 * everything since the reading before, so the slices cover the run without gaps.
 */
#include "bench/bench.h"

#include <grunning/rt.h>

#define WORK_EACH (300 * MILLISECOND)

static const int64_t slices[] = { 10 * MICROSECOND, 100 * MICROSECOND, MILLISECOND,
				  5 * MILLISECOND };

struct subject {
	int64_t slice;
	int64_t kernel_ns, cpu_ns, running_ns;
};

static double steps_per_ns;
static int64_t last_reading;

static int64_t close_slice(void)
{
	int64_t before = last_reading;

	last_reading = read_clock(CLOCK_THREAD_CPUTIME_ID);
	return last_reading - before;
}

static void work(void *arg)
{
	struct subject *subject = arg;

	for (;;) {
		burn((long)((double)subject->slice * steps_per_ns));
		subject->kernel_ns += close_slice();
		if (subject->kernel_ns >= WORK_EACH)
			break;
		grt_yield();
	}
	subject->cpu_ns = grunning_cpu_time();
	subject->running_ns = grunning_time();
}

static void start_subjects(void *arg)
{
	struct subject *subjects = arg;
	const long steps = 20000000;

	close_slice();
	burn(steps);
	steps_per_ns = (double)steps / (double)close_slice();
	for (size_t i = 0; i < ARRAY_SIZE(slices); i++) {
		subjects[i].slice = slices[i];
		REQUIRE(grt_spawn(NULL, work, &subjects[i], NULL) == 0);
	}
	close_slice();
}

static double percent_off(int64_t measured, int64_t truth)
{
	return 100.0 * (double)(measured - truth) / (double)truth;
}

int main(void)
{
	struct grt_opts opts = { .size = sizeof(opts), .workers = 1, .flags = GRT_COOPERATIVE };
	struct grunning_stats stats = { .size = sizeof(stats) };
	struct subject subjects[ARRAY_SIZE(slices)] = { 0 };

	REQUIRE(grt_run(start_subjects, subjects, &opts) == 0);
	REQUIRE(grunning_stats_read(&stats) == 0);
	for (size_t i = 0; i < ARRAY_SIZE(slices); i++)
		printf("%s %d %.3f %.3f\n", stats.cpu_clock, (int)(slices[i] / MICROSECOND),
		       percent_off(subjects[i].cpu_ns, subjects[i].kernel_ns),
		       percent_off(subjects[i].running_ns, subjects[i].kernel_ns));
	return 0;
}
