/* Our record of a plan that is being executed: its nodes as EXPLAIN shows them, and their times. */
#ifndef PG_GRUNNING_PLAN_H
#define PG_GRUNNING_PLAN_H

#include "postgres.h"

#include "executor/execdesc.h"
#include "lib/ilist.h"

#include <grunning/grunning.h>

#pragma GCC visibility push(hidden)

struct node {
	struct plan *plan;
	struct node *parent;
	PlanState *state;
	const char *subplan; /* "SubPlan 1" or "CTE x" at the top of one, which any node may call */
	int index;	     /* in plan->nodes */
	int depth;

	/* For meter.c. A node has an account only during a call of the executor. */
	ExecProcNodeMtd real; /* the server's function */
	ExecProcNodeMtd exec; /* that, or one of ours that calls it */
	bool multi_exec;      /* it is run by MultiExecProcNode(), which has no hook */
	grunning_account *account;
	struct node *account_parent;
	int account_depth;
	struct node *next_open;

	/* Its own time, in this process and in parallel workers. */
	int64 local_ns;
	int64 workers_ns;

	/* Set by plan_sum(). */
	int64 self_ns;
	int64 inclusive_ns;
	int64 inclusive_workers_ns;
};

/* It lives in its EState's memory, and so goes with it on every path. */
struct plan {
	EState *estate;
	struct node statement; /* the top node's parent: the executor's time outside any node */
	List *nodes;	       /* each before its children */
	struct node **by_id;   /* by plan_node_id, with gaps */
	int ids;

	bool measured; /* someone will read its times; otherwise it only has accounts */
	bool wrapped;
	bool summed;

	/* During a call of the executor. */
	struct node *caller; /* the node of another plan that it is nested in, if any */
	grunning_account *caller_account;
	struct node *open; /* the nodes that have accounts, newest first */

	dlist_node link;
	MemoryContextCallback on_free;
};

/* Call it after ExecutorStart(). */
struct plan *plan_create(const QueryDesc *query);

/* NULL if there is no record of it. */
struct plan *plan_find(const EState *estate);
struct node *plan_node(const struct plan *plan, int id);

/* Adds the times up, once the plan has run. The top node takes the statement's own time. */
void plan_sum(struct plan *plan);

/* As "Node Type" in EXPLAIN (FORMAT JSON). */
const char *node_type(const struct node *node);

/* The table, index or CTE that it reads or writes, or NULL. */
const char *node_relation(const struct node *node);

#pragma GCC visibility pop

#endif
