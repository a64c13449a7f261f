/*
 * Finding a run queue's nodes. The death of an account touches no queue: each frees its own dead
 * nodes, faster than it makes new ones.
 */
#include "libgrunning/control/node.h"

#define COLLECT_STEPS 3

static struct pool pool = {
	.object_size = sizeof(struct node),
	.link_offset = offsetof(struct node, next),
};

static ALWAYS_INLINE struct node **search(struct grunning_runqueue *queue,
					  const struct group *group)
{
	struct node **link = &queue->index;

	for (uint64_t digits = group->id; *link && (*link)->group != group; digits /= NODE_FANOUT)
		link = &(*link)->below[digits % NODE_FANOUT];
	return link;
}

/* Any descendant in the search tree can take its place, so a leaf does. */
static void unindex(struct grunning_runqueue *queue, struct node *node)
{
	struct node **link = search(queue, node->group), **to_leaf = link;

	for (int digit = 0; digit < NODE_FANOUT; digit++) {
		if ((*to_leaf)->below[digit]) {
			to_leaf = &(*to_leaf)->below[digit];
			digit = -1;
		}
	}

	struct node *leaf = *to_leaf;

	*to_leaf = NULL;
	if (leaf != node) {
		memcpy(leaf->below, node->below, sizeof(leaf->below));
		*link = leaf;
	}
}

static void destroy(struct node *node)
{
	struct group *group = node->group;

	gr_nodes_free(&node->held);
	gr_pool_give(&pool, (void *[]){ node }, 1);
	add_fetch(group->nodes, -1);
	gr_group_put(group);
}

void gr_nodes_collect(struct grunning_runqueue *queue)
{
	for (int step = 0; step < COLLECT_STEPS && queue->next_to_collect; step++) {
		struct node *before = queue->next_to_collect, *node = before->next;

		if (node->group == &gr_root_group || load(node->group->account) || node->users ||
		    node->work || node->runnable || node->timer.referrer || node == queue->timed ||
		    node == before) {
			queue->next_to_collect = node;
			continue;
		}
		before->next = node->next;
		if (node->parent)
			node->parent->users--;
		unindex(queue, node);
		destroy(node);
	}
}

static NOINLINE struct node *make(struct grunning_runqueue *queue, struct group *group,
				  struct node **link)
{
	struct node *twin = queue->outer ? gr_node_find(queue->outer, group) : NULL;
	void *memory;

	if ((queue->outer && !twin) || !gr_pool_take(&pool, &memory, 1))
		return NULL;

	struct node *node = *link = memory, *before = queue->next_to_collect;

	*node = (struct node){
		.group = group,
		.standing = queue->stands_alone ? &node->own_standing : &group->standing,
		.held = { .outer = queue, .quantum_ns = 1 },
		.next = before ? before->next : node,
	};
	if (twin) /* It is freed only once the group can have no items. */
		node->standing = twin->standing;
	if (before)
		before->next = node;
	queue->next_to_collect = node;
	group_get(group);
	add_fetch(group->nodes, 1);
	if (group == &gr_root_group)
		queue->root = node;
	return node;
}

struct node *gr_node_find(struct grunning_runqueue *queue, struct group *group)
{
	struct node **link = search(queue, group);

	return likely(*link) ? *link : make(queue, group, link);
}

void gr_nodes_free(struct grunning_runqueue *queue)
{
	struct node *last = queue->next_to_collect;

	for (struct node *node = last ? last->next : NULL, *next; node; node = next) {
		next = node == last ? NULL : node->next;
		destroy(node);
	}
}
