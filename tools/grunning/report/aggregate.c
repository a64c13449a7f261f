/* Sums by account, name, thread, function and caller. */
#include "tools/grunning/report/aggregate.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

const char *const grouping_names[] = { "account", "thread", "function", "reason",
				       "name",	  "state",  "time",	NULL };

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

	return ORDER(b->weight, a->weight) ?: ORDER(b->of[NEW].total, a->of[NEW].total) ?: strcmp(a->name, b->name) ?: ORDER(a->id, b->id);
}

/* Climbs until the two are siblings, and compares those. */
static int in_tree_order(const void *left, const void *right, void *arg)
{
	const struct view *view = arg;
	const struct tree *tree = &view->accounts;
	uint32_t a = ((const struct report_row *)left)->id,
		 b = ((const struct report_row *)right)->id;
	unsigned a_depth = tree_node(tree, a)->depth, b_depth = tree_node(tree, b)->depth;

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
	return ORDER(tree_node(tree, b)->of[NEW].total, tree_node(tree, a)->of[NEW].total)
		       ?: strcmp(view_name(view, tree_key(tree, a)->name),
				 view_name(view, tree_key(tree, b)->name));
}

bool counts_descendants(const struct view *view, uint32_t account)
{
	const struct node *node = tree_node(&view->accounts, account);

	return node->children &&
	       (node->depth <= 1 || !node->exact ||
		!(node->exact[NEW].usage.executions || node->exact[BASE].usage.executions));
}

bool is_kind(const struct view *view, uint32_t account)
{
	const struct tree *tree = &view->accounts;
	const struct node *node = tree_node(tree, account);

	if (view->options.depth)
		return node->depth == view->options.depth;
	if (!account || (node->depth == 1 && node->children))
		return false;
	/* As with recursion in a stack, only the outermost of a name counts. */
	for (uint32_t above = tree_key(tree, account)->parent; tree_node(tree, above)->depth > 1;
	     above = tree_key(tree, above)->parent)
		if (tree_key(tree, above)->name == tree_key(tree, account)->name)
			return false;
	return true;
}

static void add_exact(struct report_row *row, const struct exact_usage *exact, bool only_executions)
{
	if (exact && !row->exact)
		row->exact = must(calloc(SIDES, sizeof(*exact)));
	for (int side = 0; exact && side < SIDES; side++) {
		(only_executions ? usage_add_executions : usage_add)(&row->exact[side].usage,
								     &exact[side].usage);
		row->exact[side].is_known |= exact[side].is_known && !only_executions;
		row->exact[side].partial |= exact[side].partial && !only_executions;
	}
}

/* A row for each node. */
static struct report_rows all_accounts(const struct view *view)
{
	const struct tree *tree = &view->accounts;
	struct report_row *rows = must_array(tree->nodes.count, struct report_row);

	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		const struct node *node = tree_node(tree, i);

		rows[i] = (struct report_row){ "", i, { node->of[NEW], node->of[BASE] }, NULL, 0 };
		add_exact(&rows[i], node->exact, false);
		for (int side = 0; node->exact && side < SIDES && counts_descendants(view, i);
		     side++) {
			struct path_usage *usage = &rows[i].exact[side].usage;

			usage->executions = usage->ended_cpu_ns = 0;
			memset(usage->cpu_histogram, 0, sizeof(usage->cpu_histogram));
		}
	}
	for (uint32_t i = tree->nodes.count; i-- > 1;)
		if (counts_descendants(view, tree_key(tree, i)->parent))
			add_exact(&rows[tree_key(tree, i)->parent], rows[i].exact, true);
	return (struct report_rows){ rows, tree->nodes.count, 0 };
}

/* From level `top` down. */
static struct report_rows by_account(const struct view *view, unsigned top)
{
	struct report_rows all = all_accounts(view);
	size_t kept = 0;

	for (size_t i = 0; i < all.count; i++) {
		unsigned depth = tree_node(&view->accounts, i)->depth;

		if (depth >= top && (!view->options.depth || depth <= view->options.depth))
			all.rows[kept++] = all.rows[i];
		else
			free(all.rows[i].exact);
	}
	return (struct report_rows){ all.rows, kept, 0 };
}

/* From a row for each of the view's names, keeps those that were given theirs. */
static struct report_rows keep_named(const struct view *view, struct report_row *rows)
{
	size_t kept = 0;

	for (uint32_t name = 0; name < view->names.count; name++)
		if (rows[name].name)
			rows[kept++] = rows[name];
	return (struct report_rows){ rows, kept, 0 };
}

static struct report_rows by_name(const struct view *view)
{
	struct report_row *rows = must_array(view->names.count, struct report_row);
	struct report_rows accounts = all_accounts(view);

	for (uint32_t i = 0; i < accounts.count; i++) {
		struct report_row *row = &rows[tree_key(&view->accounts, i)->name];

		if (!is_kind(view, i))
			continue;
		row->name = view_name(view, tree_key(&view->accounts, i)->name);
		amount_add(&row->of[NEW], accounts.rows[i].of[NEW]);
		amount_add(&row->of[BASE], accounts.rows[i].of[BASE]);
		add_exact(row, accounts.rows[i].exact, false);
	}
	rows_free(&accounts);
	return keep_named(view, rows);
}

static struct report_rows by_label(const struct view *view, const struct intern *labels)
{
	struct report_row *rows = must_array(labels->count, struct report_row);

	for (uint32_t i = 0; i < labels->count; i++) {
		const struct view_label *label = intern_key(labels, i);
		const struct amount *of = intern_value(labels, i);

		rows[i] = (struct report_row){
			view_name(view, label->name), label->id, { of[NEW], of[BASE] }, NULL, 0
		};
	}
	return (struct report_rows){ rows, labels->count, 0 };
}

/*
 * Each stack adds to the total of a function once, however often that is in it. With `callee`, the
 * only frames that count are those which call it, and a stack that starts with it counts for "".
 */
static struct report_rows by_function(const struct view *view, const char *callee)
{
	const struct tree *calls = &view->calls;
	struct report_row *rows = must_array(view->names.count, struct report_row);
	uint32_t *last_leaf = must_array(view->names.count, uint32_t);

	for (uint32_t leaf = 1; leaf < calls->nodes.count; leaf++) {
		const struct node *node = tree_node(calls, leaf);

		for (uint32_t at = leaf; at && (node->of[NEW].self || node->of[BASE].self);
		     at = tree_key(calls, at)->parent) {
			uint32_t own = tree_key(calls, at)->name;
			uint32_t name =
				callee ? tree_key(calls, tree_key(calls, at)->parent)->name : own;

			if (last_leaf[name] == leaf ||
			    (callee && (name == own || !is_function(view_name(view, own), callee))))
				continue;
			last_leaf[name] = leaf;
			rows[name].name = view_name(view, name);
			for (int side = 0; side < SIDES; side++)
				amount_add(&rows[name].of[side],
					   (struct amount){ at == leaf ? node->of[side].self : 0,
							    node->of[side].self,
							    node->of[side].samples });
		}
	}
	free(last_leaf);
	return keep_named(view, rows);
}

static int64_t figure_of(const struct view *view, const struct report_row *row,
			 enum grouping grouping, enum side side)
{
	const struct path_usage *usage = row_usage(row, side);

	if (grouping == BY_FUNCTION)
		return row->of[side].self;
	/* Waiting is left out: an idle thread does the most of it. */
	if (grouping == BY_STATE)
		return value_sum(value_sum(usage->cpu_ns, usage_part(usage, PART_OS)),
				 value_sum(usage_part(usage, PART_QUEUED),
					   usage_part(usage, PART_THROTTLED)));
	if ((grouping == BY_NAME || (grouping == BY_ACCOUNT && view->has_base)) &&
	    view_is_exact(view))
		return usage->cpu_ns;
	return row->of[side].total;
}

/* The first rows of a tree would be one tenant's queries, so the heaviest are chosen first. */
struct report_rows aggregate(const struct view *view, enum grouping grouping, size_t limit)
{
	/* The ancestors of a chosen account have its samples, but none of the ledger's figures. */
	unsigned top =
		grouping == BY_STATE || view->has_base ? path_depth(view->options.account) : 0;
	struct report_rows all =
		grouping == BY_ACCOUNT || grouping == BY_STATE ? by_account(view, top)
		: grouping == BY_NAME			       ? by_name(view)
		: grouping == BY_THREAD			       ? by_label(view, &view->threads)
		: grouping == BY_REASON
			? by_label(view, &view->reasons)
			: by_function(view, grouping == BY_CALLER ? view->options.function : NULL);

	for (struct report_row *row = all.rows; row < all.rows + all.count; row++)
		row->weight = labs(figure_of(view, row, grouping, NEW) -
				   view_scaled(view, figure_of(view, row, grouping, BASE)));
	qsort(all.rows, all.count, sizeof(*all.rows), heavier_first);
	if (limit && limit < all.count)
		all = (struct report_rows){ all.rows, limit, all.count - limit };
	if (grouping == BY_ACCOUNT && !view->has_base)
		qsort_r(all.rows, all.count, sizeof(*all.rows), in_tree_order, (void *)view);
	return all;
}

void rows_free(struct report_rows *rows)
{
	for (size_t i = 0; i < rows->count + rows->left_out; i++)
		free(rows->rows[i].exact);
	free(rows->rows);
}
