/*
 * What the controller and a node say to each other. Both are the same program on one machine, so a
 * message is a struct as it lies in memory. Each request gets one reply.
 */
#ifndef REBALANCE_PROTOCOL_H
#define REBALANCE_PROTOCOL_H

#include <grunning/load.h>

#define NODES 3
#define SHARDS 48

/*
 * Time goes in rounds, and each stands for this much of the clients' traffic. So the demand is the
 * same in every round, however long a busy machine takes over it.
 */
#define ROUND_NS 100000000
#define WINDOW_ROUNDS 16

enum signal {
	BY_CPU_TIME,
	BY_RUNNING_TIME,
	SIGNALS,
};

enum operation {
	CREATE, /* an empty `shard` */
	SERVE,	/* a round's `queries` */
	REPORT, /* the load */
	EXPORT, /* give up `shard`; its image follows the reply */
	IMPORT, /* take it on; its image follows the request */
};

struct node_message {
	enum operation operation;
	int round;
	int shard;

	/* What SERVE took by the kernel's clock. It judges the result; the policy never sees it. */
	int64_t burnt;

	union {
		/* SERVE: how many to run on each shard; in the reply, how many it has ever run. */
		int64_t queries[SHARDS];

		/* The reply to REPORT. */
		struct report {
			int64_t total;
			int count;
			struct grunning_load_entry top[SHARDS];
		} reports[SIGNALS];

		/* The reply to EXPORT, and IMPORT. */
		struct {
			int64_t rates[SIGNALS];
			int64_t image_size;
		};
	};
};

/* Serves the connection until it ends. Exits the process on an error. */
void run_node(int connection);

#endif
