/* grunning-stress: the command line, and rounds of scenarios until the goals are met. */
#include "base/time.h"
#include "libgrunning/seam.h"
#include "stress/supervise.h"

#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORKERS_MAX 64 /* Actors grow with the workers, up to ACTORS_MAX. */

/* The scenario that is fastest towards an unmet goal runs this many times as long as the others. */
#define FOCUS 24

extern const struct scenario operators_scenario, scans_scenario, world_scenario, observers_scenario,
	preemption_scenario, cap_scenario, switches_scenario, migration_scenario, spawn_scenario,
	accounts_scenario, oversubscribed_scenario, clock_scenario, channels_scenario,
	locks_scenario, permits_scenario, cancel_scenario, blocking_scenario, control_scenario,
	pool_scenario, signals_scenario, stall_scenario, fork_scenario, seccomp_scenario;

static const struct scenario *const scenarios[] = {
	&operators_scenario,  &scans_scenario,	  &world_scenario,	    &observers_scenario,
	&preemption_scenario, &cap_scenario,	  &switches_scenario,	    &migration_scenario,
	&spawn_scenario,      &accounts_scenario, &oversubscribed_scenario, &clock_scenario,
	&channels_scenario,   &locks_scenario,	  &permits_scenario,	    &cancel_scenario,
	&blocking_scenario,   &control_scenario,  &pool_scenario,	    &signals_scenario,
	&stall_scenario,      &fork_scenario,	  &seccomp_scenario,
};

struct stress_plan {
	double seconds;
	uint64_t seed;
	unsigned workers;
	uint64_t goal[COUNTERS];
	const struct scenario *chosen[ARRAY_SIZE(scenarios)];
	size_t chosen_count;
};

struct stress_totals {
	uint64_t count[COUNTERS];
	double best_rate[COUNTERS];
	const struct scenario *fastest[COUNTERS];
	int64_t elapsed_ns;
	unsigned violations;
	unsigned failed;
	unsigned skipped;
};

static void print_help(void)
{
	puts("usage: grunning-stress [--seconds N] [--seed S] [--workers N] [--until "
	     "COUNTER=N]...\n"
	     "                       [SCENARIO...]\n\n"
	     "Tortures the runtime, and checks that no clock goes back and that all times add "
	     "up.\n\n"
	     "  --seconds N        for one round of the scenarios, shared out equally (20)\n"
	     "  --seed S           for the threads' random choices (a new one each time)\n"
	     "  --workers N        unless a scenario needs more (one for each CPU)\n"
	     "  --until COUNTER=N  repeat rounds until a total, such as scans=1e6, is reached\n\n"
	     "Scenarios (all of them by default):");
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++)
		printf("  %-15s %s\n", scenarios[i]->name, scenarios[i]->about);
}

static _Noreturn void refuse(const char *problem, const char *text)
{
	fprintf(stderr, "grunning-stress: %s: '%s' (see --help)\n", problem, text);
	exit(2);
}

static double parse_number(const char *text, double least, double most, const char *problem)
{
	char *end;
	double number = strtod(text, &end);

	if (*end || !(number >= least && number <= most))
		refuse(problem, text);
	return number;
}

static uint64_t parse_integer(const char *text, uint64_t least, uint64_t most, const char *problem)
{
	char *end;

	errno = 0;

	uint64_t number = strtoull(text, &end, 10);

	if (*text < '0' || *text > '9' || *end || errno || number < least || number > most)
		refuse(problem, text);
	return number;
}

static void parse_goal(struct stress_plan *plan, const char *text)
{
	for (int counter = 0; counter < COUNTERS; counter++) {
		size_t length = strlen(counter_names[counter]);

		if (!strncmp(text, counter_names[counter], length) && text[length] == '=') {
			plan->goal[counter] = (uint64_t)parse_number(
				text + length + 1, 1, 1e18, "--until needs a total from 1 to 1e18");
			return;
		}
	}
	refuse("--until needs COUNTER=N, with a counter from the table of totals", text);
}

#ifdef GRUNNING_TESTING
static void inject(const char *name)
{
	static const char *const names[] = {
		[FAULT_MISSED_PREEMPT] = "missed-preempt",
		[FAULT_MISSED_SCAN] = "missed-scan",
		[FAULT_SCANNER_WRITES] = "scanner-writes",
		[FAULT_ADD_IN_RETRY] = "add-in-retry",
		[FAULT_IGNORED_WRITE] = "ignored-write",
		[FAULT_IGNORED_FORK] = "ignored-fork",
		[FAULT_IGNORED_FILTER] = "ignored-filter",
		[FAULT_UNBOUNDED_READER] = "unbounded-reader",
	};

	for (size_t fault = FAULT_MISSED_PREEMPT; fault < ARRAY_SIZE(names); fault++) {
		if (!strcmp(name, names[fault])) {
			gr_seam.fault = fault;
			return;
		}
	}
	refuse("no such fault", name);
}
#endif

static void choose(struct stress_plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->chosen_count; i++)
		if (!strcmp(name, plan->chosen[i]->name))
			return;
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (!strcmp(name, scenarios[i]->name)) {
			plan->chosen[plan->chosen_count++] = scenarios[i];
			return;
		}
	}
	refuse("no such scenario", name);
}

static void parse(struct stress_plan *plan, int argc, char **argv)
{
	static const struct option options[] = {
		{ "seconds", required_argument, NULL, 't' },
		{ "seed", required_argument, NULL, 's' },
		{ "workers", required_argument, NULL, 'w' },
		{ "until", required_argument, NULL, 'u' },
		{ "help", no_argument, NULL, 'h' },
#ifdef GRUNNING_TESTING
		{ "fault", required_argument, NULL, 'f' },
#endif
		{ 0 },
	};

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
		switch (option) {
		case 't':
			plan->seconds = parse_number(optarg, 0.001, 1e8,
						     "--seconds needs a number from 0.001 to 1e8");
			break;
		case 's':
			plan->seed =
				parse_integer(optarg, 0, UINT64_MAX, "--seed needs a whole number");
			break;
		case 'w':
			plan->workers = parse_integer(optarg, 1, WORKERS_MAX,
						      "--workers needs a number from 1 to 64");
			break;
		case 'u':
			parse_goal(plan, optarg);
			break;
#ifdef GRUNNING_TESTING
		case 'f':
			inject(optarg);
			break;
#endif
		case 'h':
			print_help();
			exit(0);
		default:
			exit(2); /* getopt has said why. */
		}
	}
	for (int i = optind; i < argc; i++)
		choose(plan, argv[i]);
	for (size_t i = 0; optind == argc && i < ARRAY_SIZE(scenarios); i++)
		choose(plan, scenarios[i]->name);
}

static unsigned usable_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? WORKERS_MAX : CPU_COUNT(&cpus);
}

/* Whether a goal is unmet that `which` is fastest towards or, with NULL, any goal. */
static bool is_needed(const struct stress_plan *plan, const struct stress_totals *totals,
		      const struct scenario *which)
{
	for (int counter = 0; counter < COUNTERS; counter++)
		if (totals->count[counter] < plan->goal[counter] &&
		    (!which || totals->fastest[counter] == which))
			return true;
	return false;
}

static void run_one(const struct stress_plan *plan, const struct scenario *which,
		    struct stress_totals *totals)
{
	int64_t needed = max64(which->min_workers, which->min_workers_per_cpu * usable_cpus());
	struct stress_run run = {
		.scenario = which,
		.workers = min64(max64(plan->workers, needed), WORKERS_MAX),
		.seed = plan->seed,
		.duration_ns = (int64_t)(plan->seconds * SECOND / (double)plan->chosen_count),
	};
	struct stress_outcome outcome;

	if (is_needed(plan, totals, which))
		run.duration_ns *= FOCUS;

	int error = supervise(&run, &outcome);

	if (error) {
		fprintf(stderr, "grunning-stress: cannot start a process: %s\n", strerror(-error));
		exit(2);
	}
	report_run(&run, &outcome);
	for (int counter = 0; counter < COUNTERS; counter++) {
		double rate = (double)outcome.count[counter] / (double)max64(outcome.elapsed_ns, 1);

		totals->count[counter] += outcome.count[counter];
		if (rate > totals->best_rate[counter]) {
			totals->best_rate[counter] = rate;
			totals->fastest[counter] = which;
		}
	}
	totals->elapsed_ns += outcome.elapsed_ns;
	totals->violations += shm->violations;
	totals->skipped += outcome.verdict == SKIPPED;
	totals->failed += outcome.verdict > SKIPPED;
}

/* A goal that a whole round left at zero will never be met. */
static bool goals_are_in_reach(const struct stress_plan *plan, const struct stress_totals *totals)
{
	for (int counter = 0; counter < COUNTERS; counter++) {
		if (plan->goal[counter] && !totals->count[counter]) {
			printf("FAIL a whole round gave no %s\n", counter_names[counter]);
			return false;
		}
	}
	return true;
}

int main(int argc, char **argv)
{
	struct stress_plan plan = {
		.seconds = 20,
		.seed = read_clock(CLOCK_REALTIME) % SECOND,
		.workers = usable_cpus(),
	};
	struct stress_totals totals = { 0 };

	parse(&plan, argc, argv);
	do {
		printf("seed %" PRIu64 "\n", plan.seed);
		for (size_t i = 0; i < plan.chosen_count; i++)
			run_one(&plan, plan.chosen[i], &totals);
		if (!totals.failed && !goals_are_in_reach(&plan, &totals))
			totals.failed++;
		plan.seed++;
	} while (!totals.failed && is_needed(&plan, &totals, NULL));

	report_totals(totals.count, totals.elapsed_ns);
	printf("\n%u violations, %u runs failed, %u skipped\n", totals.violations, totals.failed,
	       totals.skipped);
	if (fflush(stdout) || ferror(stdout)) {
		perror("grunning-stress: standard output");
		return 2;
	}
	return totals.failed ? 1 : 0;
}
