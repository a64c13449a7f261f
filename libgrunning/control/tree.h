/* A run queue: items in a tree of shares, or held back by a rate. All of it needs its lock. */
#ifndef GRUNNING_TREE_H
#define GRUNNING_TREE_H

#include "libgrunning/control/node.h"

struct item {
	struct link link;
	struct node *node;
	struct node *throttler; /* whose `held` it is in, or NULL */
	struct group *governor; /* kept alive by whoever pushes */
	bool woken;
	bool is_new;	    /* to the processors: it was not runnable before this push */
	bool urgent;	    /* woken; or, while it is throttled, its turn had come */
	bool resumed;	    /* it is to run whatever its rate then says */
	bool was_throttled; /* ever; kept for a fair queue */
	bool is_entering;   /* woken only in that it has entered an account */
	bool is_task;	    /* so that its ledger shows when it is throttled */
};

static inline grunning_task *task_of_item(const struct item *item)
{
	return item ? container_of(item, grunning_task, control) : NULL;
}

/* Set `governor` and `woken` first. False if memory is too short even for the root's node. */
bool gr_tree_push(struct grunning_runqueue *queue, struct item *item);
void gr_tree_remove(struct grunning_runqueue *queue, struct item *item);

/* Takes up changed settings, and releases some of the throttled items that are due. */
void gr_tree_update(struct grunning_runqueue *queue);

/*
 * The item with the best claim that is within its rates. NULL if there is none, or `has_plain` and
 * the root's items outside this queue have a better one. A pop removes it and begins its turn.
 */
struct item *gr_tree_peek(struct grunning_runqueue *queue, bool has_plain);
struct item *gr_tree_pop(struct grunning_runqueue *queue, bool has_plain);

/* The time from now on is that of an earlier turn, which the last pops interrupted. */
void gr_tree_resume(struct grunning_runqueue *queue, struct group *share, bool woken,
		    bool has_plain);

/* Whether the node's woken items still go before its others. */
bool gr_tree_favors_woken(struct grunning_runqueue *queue, const struct node *node);

#endif
