/*
 * Acts as the clients of a sharded database, and its controller, through three scenarios: skewed
 * load, a noisy neighbour seen by CPU time, and the same neighbour seen by running time.
 */
#include "examples/rebalance/cluster.h"
#include "examples/rebalance/policy.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define HOTTEST_QUERIES 100 /* in a round */
#define HOT_SHARDS 12	    /* These start on the first node. */

struct load_scenario {
	const char *title;
	enum signal signal;
	bool noisy;
	int rounds;
};

static const struct load_scenario scenarios[] = {
	{ "skewed load, by CPU time", BY_CPU_TIME, false, 4 * WINDOW_ROUNDS },
	{ "noisy neighbour, by CPU time", BY_CPU_TIME, true, 2 * WINDOW_ROUNDS },
	{ "noisy neighbour, by running time", BY_RUNNING_TIME, true, 2 * WINDOW_ROUNDS },
};

static const struct load_scenario first_moves = { "first moves", BY_CPU_TIME, false,
						  WINDOW_ROUNDS + 8 };

static int round_now;
static int homes[SHARDS];
static int64_t served[SHARDS];

/* Zipf's law. */
static int64_t demand(int shard)
{
	return llround(HOTTEST_QUERIES / pow(shard + 1, 0.8));
}

static void create_shards(void)
{
	for (int shard = 0; shard < SHARDS; shard++) {
		homes[shard] = shard < HOT_SHARDS ? 0 : shard % NODES;
		cluster_call(homes[shard],
			     &(struct node_message){ .operation = CREATE, .shard = shard });
	}
}

/* Each shard counts its queries in a table, which shows that no move lost anything. */
static int64_t send_queries(int node, bool noisy)
{
	struct node_message message = { .operation = SERVE, .round = round_now };

	for (int shard = 0; shard < SHARDS; shard++)
		message.queries[shard] = homes[shard] == node ? demand(shard) : 0;
	cluster_set_noise(noisy);
	cluster_call(node, &message);
	cluster_set_noise(false);
	for (int shard = 0; shard < SHARDS; shard++) {
		if (homes[shard] != node)
			continue;
		served[shard] += demand(shard);
		if (message.queries[shard] != served[shard])
			errx(1, "shard %d has served %" PRId64 " queries, not %" PRId64, shard,
			     message.queries[shard], served[shard]);
	}
	return message.burnt;
}

static void gather(struct report reports[NODES], enum signal signal)
{
	for (int node = 0; node < NODES; node++) {
		struct node_message message = { .operation = REPORT, .round = round_now };

		cluster_call(node, &message);
		reports[node] = message.reports[signal];
	}
}

/* In percent of one CPU. */
static void print_loads(const struct report reports[NODES])
{
	printf("  round %3d: load", round_now);
	for (int node = 0; node < NODES; node++)
		printf(" %5.1f%%", (double)reports[node].total / 1e7);
}

static void run_scenario(const struct load_scenario *scenario)
{
	struct balance_policy policy = { 0 };
	struct report reports[NODES];
	bool has_left[SHARDS][NODES] = { 0 };
	int64_t burnt[NODES] = { 0 }; /* in the scenario's second half */
	int moves = 0, returns = 0;

	printf("%s\n", scenario->title);
	for (int left = scenario->rounds; left > 0; left--) {
		struct move move;

		for (int node = 0; node < NODES; node++) {
			int64_t turn = send_queries(node, scenario->noisy && node == 0);

			if (left <= scenario->rounds / 2)
				burnt[node] += turn;
		}
		round_now++;
		gather(reports, scenario->signal);
		if (!policy_decide(&policy, reports, &move))
			continue;
		print_loads(reports);
		printf(", shard %d goes from node %d to %d\n", move.shard, move.from, move.to);
		cluster_move(round_now, move.shard, move.from, move.to);
		homes[move.shard] = move.to;
		has_left[move.shard][move.from] = true;
		returns += has_left[move.shard][move.to];
		moves++;
	}
	gather(reports, scenario->signal);
	print_loads(reports);
	printf("\n  %d moves, %d back; by the kernel, all nodes are within %.1f%% of the mean\n",
	       moves, returns, 100 * imbalance(burnt));
	fflush(stdout);
}

int main(int argc, char **argv)
{
	bool brief = argc == 2 && !strcmp(argv[1], "--brief");

	if (argc > 1 && !brief) {
		fprintf(stderr,
			"usage: %s [--brief]\n"
			"Shows shards moving between processes by their load.\n",
			argv[0]);
		return 2;
	}
	cluster_start();
	create_shards();
	for (size_t i = 0; !brief && i < sizeof(scenarios) / sizeof(*scenarios); i++)
		run_scenario(&scenarios[i]);
	if (brief)
		run_scenario(&first_moves);
	cluster_stop();
	return 0;
}
