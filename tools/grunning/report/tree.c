/* Trees of accounts and of calls. A node is its parent and its name, so equal paths merge. */
#include "tools/grunning/report/tree.h"

#define NODES_MAX (16 << 20)

void tree_init(struct tree *tree)
{
	*tree = (struct tree){ .nodes.value_size = sizeof(struct node) };
	must_intern(&tree->nodes, &(struct node_key){ UINT32_MAX, 0 }, sizeof(struct node_key));
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t name)
{
	struct node_key key = { parent, name };
	uint32_t fresh = tree->nodes.count, node = must_intern(&tree->nodes, &key, sizeof(key));

	if (node == NODES_MAX)
		cli_die(TOO_LARGE);
	if (node == fresh) {
		tree_node(tree, node)->depth = tree_node(tree, parent)->depth + 1;
		tree_node(tree, parent)->children++;
	}
	return node;
}

void tree_sum(struct tree *tree)
{
	for (uint32_t i = tree->nodes.count; i-- > 0;) {
		for (int side = 0; side < SIDES; side++) {
			struct amount *own = &tree_node(tree, i)->of[side];

			own->total = value_sum(own->total, own->self);
			if (i)
				amount_add(&tree_node(tree, tree_key(tree, i)->parent)->of[side],
					   (struct amount){ 0, own->total, own->samples });
		}
	}
}

void tree_path(const struct tree *tree, const struct intern *names, uint32_t node, char joint,
	       void (*add)(struct buffer *out, const char *name), struct buffer *out)
{
	struct buffer upward = { 0 };

	for (; node; node = tree_key(tree, node)->parent)
		buffer_add(&upward, &tree_key(tree, node)->name, sizeof(uint32_t));
	for (size_t i = upward.size / sizeof(uint32_t); i-- > 0;) {
		add(out, intern_key(names, ((const uint32_t *)upward.bytes)[i]));
		buffer_add(out, &joint, i > 0);
	}
	must_not_fail(upward.failed);
	buffer_free(&upward);
}
