/* The tree of calls, made small enough for a browser. */
#ifndef GRUNNING_FLAME_PRUNE_H
#define GRUNNING_FLAME_PRUNE_H

#include "tools/grunning/report/view.h"

struct pruned_function {
	int64_t totals[SIDES];
	bool is_merged; /* some stacks leave it out */
};

struct pruned {
	struct tree calls;
	uint32_t *call_of;		   /* by node of the view's calls */
	struct pruned_function *functions; /* by name; NULL if nothing was merged */
};

/* Pair with pruned_free(). */
struct pruned prune(struct view *view);
void pruned_free(struct pruned *pruned);

#endif
