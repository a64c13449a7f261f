/* What one run queue keeps for one group. All of it needs the queue's lock. */
#ifndef GRUNNING_NODE_H
#define GRUNNING_NODE_H

#include "libgrunning/control/group.h"

#define NODE_FANOUT 4

struct node {
	/* For a share. */
	struct heap_node place; /* in `parent->children`, while it has runnable items */
	struct node *parent;
	struct group *group; /* referenced */
	struct standing *standing;
	uint64_t *floor; /* in the parent's standing */
	int32_t priority;
	uint32_t epoch;	   /* of the group's claim, when those were chosen */
	uint32_t runnable; /* with descendants */
	uint32_t urgent;   /* of those */
	struct heap_node *children;
	struct list items[2];  /* by whether they are urgent */
	struct link *returned; /* in a `held`: the last that went back to the front of the urgent */
	ticks_t woken_lead; /* how much longer those have run than the others, while both waited */

	/* For a group with a rate. */
	struct grunning_runqueue held; /* the items that it throttles, in their order */
	struct heap_node timer;	       /* in the queue's `timers`, while it holds any */
	bool has_resumed;	       /* it has released one since it last had to wait */

	size_t work;			 /* a fair queue's, for which its group is the governor */
	uint64_t users;			 /* the nodes whose parent it is */
	struct node *below[NODE_FANOUT]; /* a search tree, by the digits of the group's id */
	struct node *next;		 /* in a ring of all the queue's nodes */
	struct standing own_standing;
};

/* Makes it, unplaced, if need be. NULL if memory is short. */
struct node *gr_node_find(struct grunning_runqueue *queue, struct group *group);

/* Frees a few nodes whose account has died. */
void gr_nodes_collect(struct grunning_runqueue *queue);

/* Frees them all, and leaves the queue unusable. */
void gr_nodes_free(struct grunning_runqueue *queue);

#endif
