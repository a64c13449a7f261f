/* Which shard to move, from the nodes' reports and nothing else. */
#ifndef REBALANCE_POLICY_H
#define REBALANCE_POLICY_H

#include "examples/rebalance/protocol.h"

#include <stdbool.h>

/* Starts as zeros. */
struct balance_policy {
	int evidence; /* rounds out of balance, less rounds in balance */
	bool moving;
};

struct move {
	int shard;
	int from;
	int to;
};

/* How far the furthest of these is from their mean, as a fraction of it. */
double imbalance(const int64_t loads[NODES]);

/* Called once a round. */
bool policy_decide(struct balance_policy *policy, const struct report reports[NODES],
		   struct move *out);

#endif
