/* The pairing heap. */
#include "libgrunning/control/heap.h"

static ALWAYS_INLINE void attach(struct heap_node **referrer, struct heap_node *node)
{
	*referrer = node;
	if (node)
		node->referrer = referrer;
}

/* Of two roots, the later becomes the first child of the earlier. */
static ALWAYS_INLINE struct heap_node *meld(struct heap_node *a, struct heap_node *b)
{
	struct heap_node *root = heap_precedes(b, a) ? b : a, *child = root == a ? b : a;

	attach(&child->sibling, root->child);
	attach(&root->child, child);
	return root;
}

/* Melds siblings in pairs from the left, and then the pairs from the right. */
static struct heap_node *meld_siblings(struct heap_node *first)
{
	struct heap_node *pairs = NULL;

	do {
		struct heap_node *second = first->sibling, *rest = second ? second->sibling : NULL;
		struct heap_node *pair = second ? meld(second, first) : first;

		pair->sibling = pairs;
		pairs = pair;
		first = rest;
	} while (first);

	struct heap_node *root = pairs;

	for (struct heap_node *pair = root->sibling, *next; pair; pair = next) {
		next = pair->sibling;
		root = meld(root, pair);
	}
	return root;
}

static ALWAYS_INLINE void add_tree(struct heap_node **root, struct heap_node *tree)
{
	if (*root)
		tree = meld(*root, tree);
	tree->sibling = NULL;
	attach(root, tree);
}

void gr_heap_insert(struct heap_node **root, struct heap_node *node)
{
	node->child = NULL;
	add_tree(root, node);
}

void gr_heap_remove(struct heap_node **root, struct heap_node *node)
{
	if (!node->referrer)
		return;
	attach(node->referrer, node->sibling);
	node->referrer = NULL;
	if (node->child)
		add_tree(root, meld_siblings(node->child));
}
