/*
 * The processes: nodes on loopback, and the first node's noisy neighbours.
 *
 * One machine has to play several equal ones. So all share one CPU and take turns on it, and the
 * neighbours are awake only in the turns of the node whose machine they are on. Any error ends the
 * program, and the children die with it.
 */
#ifndef REBALANCE_CLUSTER_H
#define REBALANCE_CLUSTER_H

#include "examples/rebalance/protocol.h"

#include <stdbool.h>

void cluster_start(void);
void cluster_stop(void);

/* Sends a request and leaves the reply in its place. */
void cluster_call(int node, struct node_message *message);

void cluster_move(int round, int shard, int from, int to);
void cluster_set_noise(bool on);

#endif
