/* A pairing heap. It allocates nothing; an insertion is O(1), and a removal O(log n) amortized. */
#ifndef GRUNNING_HEAP_H
#define GRUNNING_HEAP_H

#include "base/compiler.h"

#include <stdbool.h>

struct heap_node {
	int64_t rank; /* the highest comes first, */
	uint64_t key; /* and of those the lowest key. Keys may wrap around. */
	struct heap_node *child;
	struct heap_node *sibling;
	struct heap_node **referrer; /* the pointer that points here; NULL outside a heap */
};

static ALWAYS_INLINE bool heap_precedes(const struct heap_node *a, const struct heap_node *b)
{
	return a->rank != b->rank ? a->rank > b->rank : (int64_t)(a->key - b->key) < 0;
}

/* The root is the first node. One that ties with it does not displace it. */
void gr_heap_insert(struct heap_node **root, struct heap_node *node);

/* Does nothing if the node is in no heap. */
void gr_heap_remove(struct heap_node **root, struct heap_node *node);

#endif
