/*
 * Moves start when a node is 10% from the mean, and go on until all are within 2%. The gap between
 * the two keeps noise from moving shards to and fro. And the imbalance must outlast the window,
 * which one burst cannot do.
 */
#include "examples/rebalance/policy.h"

#include <math.h>

#define START 0.10
#define STOP 0.02
#define HOLD_ROUNDS (WINDOW_ROUNDS + WINDOW_ROUNDS / 8)

double imbalance(const int64_t loads[NODES])
{
	double mean = 0, furthest = 0;

	for (int node = 0; node < NODES; node++)
		mean += (double)loads[node] / NODES;
	for (int node = 0; node < NODES; node++)
		furthest = fmax(furthest, fabs((double)loads[node] - mean));
	return mean > 0 ? furthest / mean : 0;
}

static void weigh(struct balance_policy *policy, double off)
{
	if (policy->moving) {
		policy->moving = off > STOP;
	} else if (off <= START) {
		policy->evidence -= policy->evidence > 0;
	} else if (++policy->evidence > HOLD_ROUNDS) {
		policy->evidence = 0;
		policy->moving = true;
	}
}

/*
 * From the busiest node to the idlest, the largest shard that takes neither past the mean by more
 * than STOP. So no node that has received has to give, and no shard needs to move twice.
 */
bool policy_decide(struct balance_policy *policy, const struct report reports[NODES],
		   struct move *out)
{
	int64_t loads[NODES], mean = 0;

	*out = (struct move){ 0 };
	for (int node = 0; node < NODES; node++) {
		loads[node] = reports[node].total;
		mean += loads[node] / NODES;
		if (loads[node] > loads[out->from])
			out->from = node;
		if (loads[node] < loads[out->to])
			out->to = node;
	}
	weigh(policy, imbalance(loads));

	const struct report *busiest = &reports[out->from];
	double room = fmin((double)(loads[out->from] - mean), (double)(mean - loads[out->to])) +
		      STOP * (double)mean;

	for (int rank = 0; policy->moving && rank < busiest->count; rank++) {
		const struct grunning_load_entry *shard = &busiest->top[rank];

		if ((double)(shard->rate + shard->error) <= room) {
			out->shard = (int)shard->key;
			return true;
		}
	}
	policy->moving = false;
	return false;
}
