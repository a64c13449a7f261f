/* Brings the time of parallel workers back to the nodes of their leader's plan. */
#ifndef PG_GRUNNING_WORKERS_H
#define PG_GRUNNING_WORKERS_H

#include "plan.h"
#include "segment.h"

#pragma GCC visibility push(hidden)

struct workers {
	struct segment segment;
	struct worker_times *times;
	struct plan *plan;
};

void workers_init(void);

/*
 * In the leader, around a call that may launch workers. With a `plan`, their time is split among
 * its nodes. All of it is also billed to the nodes that the call is nested in.
 */
void workers_begin(struct workers *workers, struct plan *plan);
void workers_end(struct workers *workers);

/* In a worker: whether this is the leader's plan, and the leader wants its nodes' times. */
bool workers_wanted(const QueryDesc *query);
void workers_report(const struct plan *plan);

#pragma GCC visibility pop

#endif
