/* A profile as a report sees it: one value type, one account's samples, and frames as names. */
#ifndef GRUNNING_PROBES_VIEW_H
#define GRUNNING_PROBES_VIEW_H

#include "base/problem.h"
#include "probes/profiler/format/profile.h"

/* Named nodes, numbered so that a parent comes before its children. Node 0 is the root. */
struct tree {
	struct intern nodes;
};

struct node_key {
	uint32_t parent;
	uint32_t name; /* in the view's names */
};

struct node {
	int64_t self;
	int64_t total; /* after tree_sum() */
	int64_t samples;
	const struct profile_account *exact; /* in the tree of accounts; may be NULL */
};

struct view {
	const struct profile *profile;
	int error; /* sticks: -ENOMEM, or -EFBIG for a tree that grew too large */
	unsigned type;
	const char *unit;

	struct intern names; /* 0 is "" */
	struct tree accounts;

	/* The samples that passed the filter and have a value. */
	struct view_sample *samples;
	size_t sample_count;
	int64_t total;
	int64_t taken;	   /* how many samples were merged into those */
	int64_t truncated; /* of `taken` */
	uint64_t lost;	   /* of the whole profile */

	uint32_t *first_frame; /* by location, an index into `frames` */
	uint32_t *frames;      /* names, outermost first */
};

struct view_sample {
	uint32_t index;	  /* in the profile */
	uint32_t account; /* a node */
	uint32_t thread;  /* a name */
	uint32_t reason;  /* a name */
	int64_t thread_id;
	int64_t value;
	int64_t taken;
};

/*
 * `type` NULL is the profile's default, and `account` NULL is all. Pair with view_close(), also
 * after an error. -EINVAL (no such type or account), -EFBIG, -ENOMEM.
 */
int view_open(struct view *view, const struct profile *profile, const char *type,
	      const char *account, struct problem *why);
void view_close(struct view *view);

/* Returns the view's error, and puts it in words. */
int view_check(const struct view *view, struct problem *why);

uint32_t view_add_name(struct view *view, const char *name, size_t size);

/* Calls `visit` with the name of each frame, the outermost first. */
void view_walk(const struct view *view, const struct view_sample *sample,
	       void (*visit)(uint32_t name, void *arg), void *arg);

/* The node for the sample's stack, made below `node`. */
uint32_t view_add_stack(struct view *view, struct tree *tree, uint32_t node,
			const struct view_sample *sample);

static inline const char *view_name(const struct view *view, uint32_t name)
{
	return intern_key(&view->names, name);
}

/* Errors go to the view, and give node 0. Pair with intern_clear(&tree->nodes). */
void tree_init(struct view *view, struct tree *tree);
uint32_t tree_child(struct view *view, struct tree *tree, uint32_t parent, uint32_t name);

/* Adds each node's `self` and `samples` to all its ancestors. Once. */
void tree_sum(struct tree *tree);

/* Appends the names from below the root down to `node`, each through `add`, between `joint`s. */
void tree_path(struct view *view, const struct tree *tree, uint32_t node, char joint,
	       void (*add)(struct buffer *out, const char *name), struct buffer *out);

static inline const struct node_key *tree_key(const struct tree *tree, uint32_t node)
{
	return intern_key(&tree->nodes, node);
}

static inline struct node *tree_node(const struct tree *tree, uint32_t node)
{
	return intern_value(&tree->nodes, node);
}

#endif
