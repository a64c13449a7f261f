/*
 * Plays the clients of a sharded database, and its controller, through three scenes: skewed load,
 * a noisy neighbour seen by CPU time, and the same neighbour seen by running time.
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

struct scene {
	const char *title;
	enum signal signal;
	bool noisy;
	int rounds;
};

static const struct scene scenes[] = {
	{ "skewed load, by CPU time", BY_CPU_TIME, false, 4 * WINDOW_ROUNDS },
	{ "noisy neighbour, by CPU time", BY_CPU_TIME, true, 2 * WINDOW_ROUNDS },
	{ "noisy neighbour, by running time", BY_RUNNING_TIME, true, 2 * WINDOW_ROUNDS },
};

static const struct scene first_moves = { "first moves", BY_CPU_TIME, false, WINDOW_ROUNDS + 8 };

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
			     &(struct message){ .operation = CREATE, .shard = shard });
	}
}

/* Each shard counts its queries in a table, which shows that no move lost anything. */
static int64_t send_queries(int node, bool noisy)
{
	struct message message = { .operation = SERVE, .round = round_now };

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
		struct message message = { .operation = REPORT, .round = round_now };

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

static void play(const struct scene *scene)
{
	struct policy policy = { 0 };
	struct report reports[NODES];
	bool has_left[SHARDS][NODES] = { 0 };
	int64_t burnt[NODES] = { 0 }; /* in the scene's second half */
	int moves = 0, returns = 0;

	printf("%s\n", scene->title);
	for (int left = scene->rounds; left > 0; left--) {
		struct move move;

		for (int node = 0; node < NODES; node++) {
			int64_t turn = send_queries(node, scene->noisy && node == 0);

			if (left <= scene->rounds / 2)
				burnt[node] += turn;
		}
		round_now++;
		gather(reports, scene->signal);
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
	gather(reports, scene->signal);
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
	for (size_t i = 0; !brief && i < sizeof(scenes) / sizeof(*scenes); i++)
		play(&scenes[i]);
	if (brief)
		play(&first_moves);
	cluster_stop();
	return 0;
}
