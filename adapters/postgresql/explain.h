/* grunning_explain(), and EXPLAIN (ANALYZE, CPU). */
#ifndef PG_GRUNNING_EXPLAIN_H
#define PG_GRUNNING_EXPLAIN_H

#include "plan.h"

#include "executor/executor.h"

#pragma GCC visibility push(hidden)

/* A statement whose plans are to be measured. Rules can give it several. */
struct request {
	const char *source;  /* its text; NULL for EXPLAIN */
	struct node *caller; /* what current_node is for its plans, and not for nested ones */
	ReturnSetInfo *rows; /* NULL for EXPLAIN */
	int nodes;	     /* rows so far */
};

/* The innermost, or NULL. Whoever sets it restores it, also on an error. */
extern struct request *current_request;

void explain_init(void);

/* Whether this is EXPLAIN with the option CPU. */
bool explain_has_option(const Node *statement);

/* Whether current_request is for this plan. */
bool explain_wanted(const QueryDesc *query);

/* Ends a measured plan by calling `end`, and gives current_request its rows if it wants any. */
void explain_end(struct plan *plan, QueryDesc *query, ExecutorEnd_hook_type end);

#pragma GCC visibility pop

#endif
