/* Sums by account, thread, function and stack. */
#include "tools/grunning/report/aggregate.h"

#include "base/text.h"

#include <inttypes.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

const char *const grouping_names[] = { "account", "thread", "function", "reason", NULL };

static int descending(const void *left, const void *right)
{
	return ORDER(*(const int64_t *)right, *(const int64_t *)left);
}

int64_t nth_largest(int64_t *values, size_t count, size_t rank)
{
	qsort(values, count, sizeof(*values), descending);
	return values[rank];
}

static int heavier_first(const void *left, const void *right)
{
	const struct report_row *a = left, *b = right;

	if (a->self != b->self)
		return ORDER(b->self, a->self);
	if (a->total != b->total)
		return ORDER(b->total, a->total);
	return strcmp(a->name, b->name) ?: ORDER(a->id, b->id);
}

static unsigned depth_of(const struct tree *tree, uint32_t node)
{
	unsigned depth = 0;

	for (; node; node = tree_key(tree, node)->parent)
		depth++;
	return depth;
}

/* Climbs until the two are siblings, and compares those. */
static int in_tree_order(const void *left, const void *right, void *arg)
{
	const struct view *view = arg;
	const struct tree *tree = &view->accounts;
	uint32_t a = ((const struct report_row *)left)->id,
		 b = ((const struct report_row *)right)->id;
	unsigned a_depth = depth_of(tree, a), b_depth = depth_of(tree, b);

	for (unsigned depth = a_depth; depth > b_depth; depth--)
		a = tree_key(tree, a)->parent;
	for (unsigned depth = b_depth; depth > a_depth; depth--)
		b = tree_key(tree, b)->parent;
	if (a == b)
		return ORDER(a_depth, b_depth);
	while (tree_key(tree, a)->parent != tree_key(tree, b)->parent) {
		a = tree_key(tree, a)->parent;
		b = tree_key(tree, b)->parent;
	}
	if (tree_node(tree, a)->total != tree_node(tree, b)->total)
		return ORDER(tree_node(tree, b)->total, tree_node(tree, a)->total);
	return strcmp(view_name(view, tree_key(tree, a)->name),
		      view_name(view, tree_key(tree, b)->name));
}

static size_t aggregate_accounts(struct view *view, struct report_row *rows)
{
	const struct tree *tree = &view->accounts;

	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		const struct node *node = tree_node(tree, i);

		rows[i] = (struct report_row){ view_name(view, tree_key(tree, i)->name), i,
					       node->self, node->total, node->samples };
	}
	qsort_r(rows, tree->nodes.count, sizeof(*rows), in_tree_order, view);
	return tree->nodes.count;
}

static size_t aggregate_labels(struct view *view, enum grouping grouping, struct report_row *rows)
{
	struct intern keys = { 0 };

	for (size_t i = 0; i < view->sample_count; i++) {
		const struct view_sample *sample = &view->samples[i];
		int64_t key[2] = { sample->thread, sample->thread_id };

		if (grouping == BY_REASON) {
			key[0] = sample->reason;
			key[1] = 0;
		}

		struct report_row *row = &rows[must_intern(&keys, key, sizeof(key))];

		row->name = view_name(view, key[0]);
		row->id = key[1];
		row->total = row->self = value_sum(row->self, sample->value);
		row->samples = value_sum(row->samples, sample->taken);
	}

	size_t count = keys.count;

	intern_clear(&keys);
	return count;
}

struct visit {
	struct report_row *rows; /* by name; `id` marks the last sample that was added to a row */
	const struct view_sample *sample;
	uint32_t leaf;
};

static void visit_function(uint32_t name, void *arg)
{
	struct visit *visit = arg;
	struct report_row *row = &visit->rows[name];
	int64_t mark = (int64_t)visit->sample->index + 1;

	visit->leaf = name;
	if (row->id == mark)
		return;
	row->id = mark;
	row->total = value_sum(row->total, visit->sample->value);
	row->samples = value_sum(row->samples, visit->sample->taken);
}

static size_t aggregate_functions(struct view *view, struct report_row *rows)
{
	size_t count = 0;

	for (size_t i = 0; i < view->sample_count; i++) {
		struct visit visit = { rows, &view->samples[i], 0 };

		view_walk(view, visit.sample, visit_function, &visit);
		rows[visit.leaf].self = value_sum(rows[visit.leaf].self, visit.sample->value);
	}
	for (uint32_t name = 0; name < view->names.count; name++) {
		if (!rows[name].id)
			continue;
		rows[count] = rows[name];
		rows[count].name = view_name(view, name);
		rows[count++].id = 0;
	}
	return count;
}

struct report_row *aggregate(struct view *view, enum grouping grouping, size_t *count)
{
	size_t most = grouping == BY_ACCOUNT	? view->accounts.nodes.count
		      : grouping == BY_FUNCTION ? view->names.count
						: view->sample_count;
	struct report_row *rows = must_array(most, struct report_row);

	if (grouping == BY_ACCOUNT) {
		*count = aggregate_accounts(view, rows);
	} else {
		*count = grouping == BY_FUNCTION ? aggregate_functions(view, rows)
						 : aggregate_labels(view, grouping, rows);
		qsort(rows, *count, sizeof(*rows), heavier_first);
	}
	return rows;
}

static uint32_t copy_account(struct view *view, struct tree *tree, uint32_t account)
{
	const struct node_key *key = tree_key(&view->accounts, account);

	return account ? tree_child(tree, copy_account(view, tree, key->parent), key->name) : 0;
}

static uint32_t add_group(struct view *view, struct tree *tree, enum grouping grouping,
			  const struct view_sample *sample)
{
	uint32_t label = grouping == BY_THREAD ? sample->thread : sample->reason;

	if (grouping == BY_FUNCTION)
		return 0;
	if (grouping == BY_ACCOUNT && sample->account)
		return copy_account(view, tree, sample->account);
	if (grouping == BY_ACCOUNT || !label)
		label = must_intern(&view->names, "(none)", strlen("(none)"));
	return tree_child(tree, 0, label);
}

/* The format has no quoting, so a semicolon is written like any other unfit byte. */
static void add_folded_name(struct buffer *out, const char *name)
{
	for (;;) {
		size_t size = strcspn(name, ";");

		text_escape(out, name, size, TEXT_CONTROLS);
		if (!name[size])
			return;
		buffer_add_string(out, "\\x3b");
		name += size + 1;
	}
}

void fold(struct view *view, enum grouping grouping, FILE *stream)
{
	struct buffer line = { 0 };
	struct tree tree;

	tree_init(&tree);
	for (size_t i = 0; i < view->sample_count; i++) {
		const struct view_sample *sample = &view->samples[i];
		uint32_t group = add_group(view, &tree, grouping, sample);
		struct node *leaf = tree_node(&tree, view_add_stack(view, &tree, group, sample));

		leaf->self = value_sum(leaf->self, sample->value);
	}
	for (uint32_t node = 1; node < tree.nodes.count && !ferror(stream); node++) {
		if (!tree_node(&tree, node)->self)
			continue;
		line.size = 0;
		tree_path(&tree, &view->names, node, ';', add_folded_name, &line);
		fprintf(stream, "%s %" PRId64 "\n", cli_string(&line),
			tree_node(&tree, node)->self);
	}
	buffer_free(&line);
	intern_clear(&tree.nodes);
}
