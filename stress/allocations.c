/*
 * Simulates allocating programs on a clock of its own, and samples each twice: with the real byte
 * sampler and rate controller, and by taking every 50th allocation. Prints what each costs and how
 * wrong it is.
 *
 *     allocations [SEED]
 *
 * Fails if the governed sampler breaks a promise.
 */
#include "probes/profiler/alloc/byte_sampler.h"
#include "probes/profiler/alloc/rate_controller.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TARGET 0.01
#define TICK (100 * MILLISECOND)
#define RUNS 3
#define RUN_LENGTH (20 * SECOND)
#define FIXED_PERIOD 50
#define SITES 3

#define DEVIATIONS_MAX 4 /* standard ones, of a site's estimate from the truth */

struct simulated_allocation {
	int64_t gap; /* since the one before */
	unsigned site;
	uint64_t size;
};

struct simulated_load {
	const char *name;
	struct simulated_allocation (*next)(uint64_t number, uint64_t *random);
	int64_t cost; /* of a sample, on average */
	bool has_pauses;
	enum {
		ALL,
		BUDGET,	 /* as many as the target pays for */
		SAVINGS, /* in each spike, a quarter of a second's worth */
		NONE,
	} takes;
};

/* The sites have 57%, 29% and 14% of the bytes, in small, middling and large blocks. */
static struct simulated_allocation mixed(int64_t gap, uint64_t *random)
{
	uint64_t draw = random_below(random, 137);

	if (draw < 128)
		return (struct simulated_allocation){ gap, 0, 16 + random_below(random, 97) };
	return draw < 136 ? (struct simulated_allocation){ gap, 1, 512 }
			  : (struct simulated_allocation){ gap, 2, 2048 };
}

static struct simulated_allocation idle(UNUSED uint64_t number, uint64_t *random)
{
	return mixed(10 * MILLISECOND, random);
}

static struct simulated_allocation steady(UNUSED uint64_t number, uint64_t *random)
{
	return mixed(10 * MICROSECOND, random);
}

/* Two million a second for 50 ms, and then 100 a second for 950 ms. */
static struct simulated_allocation spiky(uint64_t number, uint64_t *random)
{
	return mixed(number % 100095 < 95 ? 10 * MILLISECOND : 500, random);
}

/* A loop of ten allocations, so that every 50th is always the same one. */
static struct simulated_allocation periodic(uint64_t number, UNUSED uint64_t *random)
{
	unsigned step = number % 10;

	return (struct simulated_allocation){ 10 * MICROSECOND,
					      step < 5	 ? 0
					      : step < 8 ? 1
							 : 2,
					      64 };
}

/* One allocation in 300,000 has nine tenths of the bytes. */
static struct simulated_allocation huge(uint64_t number, uint64_t *random)
{
	if (number % 300007 == 300006)
		return (struct simulated_allocation){ 10 * MICROSECOND, 2, 200 << 20 };
	return (struct simulated_allocation){ 10 * MICROSECOND, random_below(random, 2), 64 };
}

static const struct simulated_load loads[] = {
	{ "idle", idle, 10 * MICROSECOND, false, ALL },
	{ "steady", steady, 10 * MICROSECOND, false, BUDGET },
	{ "spiky", spiky, 10 * MICROSECOND, false, SAVINGS },
	{ "periodic", periodic, 10 * MICROSECOND, false, BUDGET },
	{ "rare-huge", huge, 10 * MICROSECOND, false, BUDGET },
	{ "paused", steady, 10 * MICROSECOND, true, BUDGET },
	{ "too-costly", steady, 3 * MILLISECOND, false, NONE },
};

struct simulation_result {
	double truth[SITES], estimate[SITES], variance[SITES];
	uint64_t events, samples;
	int64_t elapsed, cost, worst_second;
	unsigned turned_off;
};

struct simulation {
	const struct simulated_load *load;
	uint64_t random;
	int64_t now, next_tick;
	int64_t costs[RUN_LENGTH / SECOND];
	struct rate_controller controller;
	struct byte_sampler bytes;
};

/*
 * Passes the time of one sample, and returns what the thread's CPU clock shows for it. One sample
 * in 2,000 is paused for 200 ms, and a hypervisor bills one pause in four to that clock.
 */
static int64_t spend(struct simulation *run)
{
	int64_t cost = run->load->cost / 2 + (int64_t)random_below(&run->random, run->load->cost);
	bool is_paused = run->load->has_pauses && !random_below(&run->random, 2000);
	int64_t pause = is_paused ? 200 * MILLISECOND : 0;

	run->costs[min64(run->now / SECOND, ARRAY_SIZE(run->costs) - 1)] += cost;
	run->now += cost + pause;
	return cost + (is_paused && !random_below(&run->random, 4) ? pause : 0);
}

static uint64_t sample_governed(struct simulation *run, UNUSED uint64_t number, uint64_t size)
{
	struct rate_controller *controller = &run->controller;

	if (!controller->interval)
		return 0;
	if (run->now >= run->next_tick) {
		run->next_tick = run->now + TICK;
		rate_controller_poll(controller, run->now);
		byte_sampler_restart(&run->bytes, controller->interval);
	}
	if (byte_sampler_passes(&run->bytes, size))
		return 0;

	uint64_t weight = byte_sampler_weigh(&run->bytes, size, controller->interval);

	if (weight) {
		int64_t cost = spend(run);

		rate_controller_count(controller, size, weight, cost, run->now);
	}
	return weight;
}

static uint64_t sample_fixed(struct simulation *run, uint64_t number, uint64_t size)
{
	if (number % FIXED_PERIOD)
		return 0;
	spend(run);
	return size * FIXED_PERIOD;
}

typedef uint64_t sampler(struct simulation *run, uint64_t number, uint64_t size);

static void simulate(const struct simulated_load *load, sampler *sample, uint64_t *seeds,
		     struct simulation_result *sum)
{
	uint64_t program = random_below(seeds, UINT64_MAX);
	struct simulation run = { .load = load };

	run.random = random_below(seeds, UINT64_MAX);
	run.bytes.random = random_below(seeds, UINT64_MAX);
	rate_controller_start(&run.controller, TARGET, 0);
	for (uint64_t number = 0; run.now < RUN_LENGTH; number++) {
		struct simulated_allocation event = load->next(number, &program);

		run.now += event.gap;

		uint64_t weight = sample(&run, number, event.size);

		sum->truth[event.site] += (double)event.size;
		sum->estimate[event.site] += (double)weight;
		sum->variance[event.site] +=
			(double)weight * fabs((double)weight - (double)event.size);
		sum->events++;
		sum->samples += weight > 0;
	}
	for (size_t second = 0; second < ARRAY_SIZE(run.costs); second++) {
		sum->cost += run.costs[second];
		sum->worst_second = max64(sum->worst_second, run.costs[second]);
	}
	sum->elapsed += run.now;
	sum->turned_off += !run.controller.interval;
}

static double overhead(const struct simulation_result *outcome)
{
	return (double)outcome->cost / (double)outcome->elapsed;
}

/* Of the site that is furthest off. */
static double bias(const struct simulation_result *outcome)
{
	double worst = 0;

	for (int site = 0; site < SITES; site++) {
		double error = outcome->estimate[site] / outcome->truth[site] - 1;

		worst = fabs(error) > fabs(worst) ? error : worst;
	}
	return worst;
}

static struct simulation_result report(const struct simulated_load *load, const char *name,
				       sampler *sample, uint64_t seed)
{
	struct simulation_result outcome = { 0 };

	for (int run = 0; run < RUNS; run++)
		simulate(load, sample, &seed, &outcome);
	printf("%-10s %-9s %10.1f %8.2f%% %11.2f%%", load->name, name,
	       (double)outcome.samples * SECOND / (double)outcome.elapsed, 100 * overhead(&outcome),
	       100.0 * (double)outcome.worst_second / SECOND);
	if (outcome.turned_off)
		printf("  turned off in %u of %d runs\n", outcome.turned_off, RUNS);
	else
		printf(" %+9.2f%%\n", 100 * bias(&outcome));
	return outcome;
}

static const char *broken_promise(const struct simulated_load *load,
				  const struct simulation_result *outcome)
{
	if (load->takes == NONE)
		return outcome->turned_off == RUNS ? NULL : "it stayed on";
	if (outcome->turned_off)
		return "it turned off";
	if (overhead(outcome) > 1.05 * TARGET)
		return "it cost too much";
	if ((double)outcome->worst_second > 1.5 * TARGET * SECOND)
		return "it oversampled in one second";
	if (load->takes == ALL && outcome->samples != outcome->events)
		return "it passed over an allocation that it could afford";
	if (load->takes != ALL && overhead(outcome) < TARGET * (load->takes == BUDGET ? 0.9 : 0.25))
		return "it left its budget unused";
	for (int site = 0; site < SITES; site++)
		if (fabs(outcome->estimate[site] - outcome->truth[site]) >
		    DEVIATIONS_MAX * sqrt(outcome->variance[site]))
			return "it is further off than chance explains";
	return NULL;
}

int main(int argc, char **argv)
{
	char *end = "";
	uint64_t seed = argc > 1 ? strtoull(argv[1], &end, 10) : 1;
	int status = EXIT_SUCCESS;

	if (argc > 2 || *end || end == argv[1]) {
		fprintf(stderr, "usage: allocations [SEED]\n");
		return 2;
	}
	printf("%-10s %-9s %10s %9s %12s %10s\n", "load", "sampler", "samples/s", "overhead",
	       "worst second", "worst bias");
	for (const struct simulated_load *load = loads; load < loads + ARRAY_SIZE(loads); load++) {
		struct simulation_result governed = report(load, "governed", sample_governed, seed);
		const char *broken = broken_promise(load, &governed);

		report(load, "1-in-50", sample_fixed, seed);
		if (broken) {
			printf("FAILED on the %s load: %s\n", load->name, broken);
			status = EXIT_FAILURE;
		}
	}
	return status;
}
