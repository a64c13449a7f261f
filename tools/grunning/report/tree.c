/* Trees of accounts and of calls. A node is its parent and its name, so equal paths merge. */
#include "tools/grunning/report/tree.h"

#define NODES_MAX (16 << 20)

void tree_init(struct tree *tree)
{
	*tree = (struct tree){ .nodes.value_size = sizeof(struct node) };
	tree_child(tree, UINT32_MAX, 0);
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t name)
{
	struct node_key key = { parent, name };

	if (tree->nodes.count == NODES_MAX)
		cli_die(TOO_LARGE);
	return must_intern(&tree->nodes, &key, sizeof(key));
}

void tree_sum(struct tree *tree)
{
	for (uint32_t i = tree->nodes.count; i-- > 0;) {
		struct node *node = tree_node(tree, i);

		node->total = value_sum(node->total, node->self);
		if (!i)
			break;

		struct node *parent = tree_node(tree, tree_key(tree, i)->parent);

		parent->total = value_sum(parent->total, node->total);
		parent->samples = value_sum(parent->samples, node->samples);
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
