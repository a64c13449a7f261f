/* Trees of accounts and of calls. */
#ifndef GRUNNING_REPORT_TREE_H
#define GRUNNING_REPORT_TREE_H

#include "probes/profiler/format/profile.h"
#include "tools/grunning/cli/terminal.h"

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

#define TOO_LARGE "the profile is too large: it has too many frames to report on"

/* Pair with intern_clear(&tree->nodes). */
void tree_init(struct tree *tree);
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t name);

/* Adds each node's `self` and `samples` to all its ancestors. Once. */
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

#endif
