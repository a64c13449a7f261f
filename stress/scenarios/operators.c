/*
 * The fault as a database first met it: a pull-based tree of operators, each timing its Next()
 * calls, beside a collector that scans all the time.
 */
#include "stress/harness/scenario.h"

#define DEPTH 3
#define OPERATORS ((2 << DEPTH) - 1) /* a complete binary tree, laid out as a heap */

struct operator_tree {
	struct actor *self;
	grunning_stopwatch *watches[OPERATORS];
};

/* A leaf scans a row. Any other operator pulls from one input, or joins both. */
static uint32_t next(struct operator_tree *query, unsigned node)
{
	struct actor *self = query->self;
	unsigned left = 2 * node + 1;
	uint32_t row;

	check_own_clocks(self);
	must(self, grunning_stopwatch_start(query->watches[node]));
	if (left >= OPERATORS)
		row = pick(self, 1000);
	else if (pick(self, 2))
		row = next(query, left) + next(query, left + 1);
	else
		row = next(query, left + pick(self, 2));
	must(self, grunning_stopwatch_stop(query->watches[node]));
	check_own_clocks(self);
	return row;
}

/* The operators' own times make up the root's, to the nanosecond. */
static void check_plan(struct operator_tree *query)
{
	struct grunning_stopwatch_times times = { .size = sizeof(times) };
	struct actor *self = query->self;
	int64_t running = 0, cpu = 0;

	for (int node = OPERATORS - 1; node >= 0; node--) {
		must(self, grunning_stopwatch_read(query->watches[node], &times));
		expect(self, times.exclusive_ns >= 0 && times.exclusive_cpu_ns >= 0,
		       "operator %d took less time than its inputs", node);
		running += times.exclusive_ns;
		cpu += times.exclusive_cpu_ns;
	}
	expect(self, running == times.inclusive_ns && cpu == times.inclusive_cpu_ns,
	       "the operators' times do not add up to the query's");
}

static void run_query(struct actor *self)
{
	struct operator_tree query = { .self = self };

	for (int node = 0; node < OPERATORS; node++)
		must(self, grunning_stopwatch_create(&query.watches[node]));
	while (keep_running()) {
		for (unsigned rows = pick(self, 64); rows; rows--)
			next(&query, 0);
		check_plan(&query);
		grt_checkpoint();
		step(self, "passed a checkpoint");
	}
	for (int node = 0; node < OPERATORS; node++)
		grunning_stopwatch_destroy(query.watches[node]);
}

/* A processor each, so that scans find their victims running. */
static void set_up_operators(UNUSED struct actor *coordinator)
{
	add_actors(shm->workers - 1, "query", run_query, WATCHED);
	add_actors(1, "collector", run_collector, 0);
}

const struct scenario operators_scenario = {
	.name = "operators",
	.about = "a tree of operators that time each Next(), beside a collector",
	.paths = BIT(SCANS) | BIT(STOPS),
	.min_workers = 2,
	.set_up = set_up_operators,
};
