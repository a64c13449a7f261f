/* Trees of accounts and of calls, with two values for each node. */
#ifndef GRUNNING_REPORT_TREE_H
#define GRUNNING_REPORT_TREE_H

#include "probes/profiler/format/profile.h"
#include "tools/grunning/cli/terminal.h"

#define TOO_LARGE "the profile is too large: it has too many frames to report on"

/* A report that compares nothing has only the first. */
enum side {
	NEW,
	BASE,
	SIDES
};

/* None is negative. */
struct amount {
	int64_t self;
	int64_t total;	 /* with callees, or with descendants */
	int64_t samples; /* likewise */
};

/* Named nodes, numbered so that a parent comes before its children. Node 0 is the root. */
struct tree {
	struct intern nodes;
};

struct node_key {
	uint32_t parent;
	uint32_t name; /* in the view's names */
};

struct node {
	struct amount of[SIDES];
	struct exact_usage *exact; /* SIDES of them, or NULL; only in the tree of accounts */
	uint32_t depth;
	uint32_t children;
};

/* Pair with intern_clear(&tree->nodes). */
void tree_init(struct tree *tree);
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t name);

/* Makes `total` from `self`, and adds it and `samples` to all ancestors. Once. */
void tree_sum(struct tree *tree);

/* Appends the names from below the root down to `node`, each through `add`, between `joint`s. */
void tree_path(const struct tree *tree, const struct intern *names, uint32_t node, char joint,
	       void (*add)(struct buffer *out, const char *name), struct buffer *out);

static inline const struct node_key *tree_key(const struct tree *tree, uint32_t node)
{
	return intern_key(&tree->nodes, node);
}

static inline struct node *tree_node(const struct tree *tree, uint32_t node)
{
	return intern_value(&tree->nodes, node);
}

static inline void amount_add(struct amount *sum, struct amount more)
{
	sum->self = value_sum(sum->self, more.self);
	sum->total = value_sum(sum->total, more.total);
	sum->samples = value_sum(sum->samples, more.samples);
}

#endif
