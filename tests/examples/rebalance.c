/*
 * The rebalancing example: its policy on exact loads, and its first moves on real ones. How well it
 * converges on a real machine is for `make bench` to say.
 */
#include "examples/rebalance/policy.h"
#include "tests/libgrunning/ledger/fixture.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

TestSuite(rebalance, .timeout = 240);

static int homes[SHARDS];

/* Plays Zipf's law, with the load on node 0 scaled. Returns the moves, and the final imbalance. */
static int play(int rounds, double scale, double *off)
{
	struct balance_policy policy = { 0 };
	bool moved[SHARDS] = { 0 };
	int moves = 0;

	while (rounds--) {
		struct report reports[NODES] = { 0 };
		int64_t loads[NODES] = { 0 };
		struct move move;

		for (int shard = 0; shard < SHARDS; shard++) {
			struct report *report = &reports[homes[shard]];
			int64_t rate =
				llround(1e8 / pow(shard + 1, 0.8) * (homes[shard] ? 1 : scale));

			loads[homes[shard]] = report->total += rate;
			if (report->count < (int)(sizeof(report->top) / sizeof(*report->top)))
				report->top[report->count++] =
					(struct grunning_load_entry){ .key = shard, .rate = rate };
		}
		*off = imbalance(loads);
		if (policy_decide(&policy, reports, &move)) {
			cr_assert(homes[move.shard] == move.from && !moved[move.shard]);
			homes[move.shard] = move.to;
			moved[move.shard] = true;
			moves++;
		}
	}
	return moves;
}

Test(rebalance, the_policy_converges_and_ignores_small_or_brief_changes)
{
	double off;

	cr_assert(play(100, 1, &off) > 0);
	cr_assert(off <= 0.1, "%f", off);
	cr_assert_eq(play(100, 1.05, &off), 0);
	cr_assert_eq(play(WINDOW_ROUNDS, 2, &off), 0);
	cr_assert(play(2 * WINDOW_ROUNDS, 2, &off) > 0);
}

/* The example itself fails if a move loses a row. */
Test(rebalance, the_example_moves_shards_off_the_hot_node)
{
	static char output[65536];

	prctl(PR_SET_CHILD_SUBREAPER, 1);

	/* NOLINTNEXTLINE */
	FILE *example = popen("exec '" TOP_BUILDDIR "/examples/rebalance/rebalance' --brief", "re");

	cr_assert(example && fread(output, 1, sizeof(output) - 1, example));
	cr_assert(pclose(example) == 0, "%s", output);
	cr_assert(waitpid(-1, NULL, WNOHANG) < 0, "it left a child behind");
	cr_assert(strstr(output, "goes from node 0"), "%s", output);
}
