/*
 * A call is kept if it is heavy, or if its function is. Without the second rule, a function that is
 * called a little from everywhere, as malloc() is, would vanish. Each run of other calls in a stack
 * becomes one frame.
 */
#include "tools/grunning/report/flame/prune.h"

#include "tools/grunning/report/aggregate.h"

#define MERGED "[merged]"

/* A browser is quick with this many. */
#define CALLS_MAX 200000

/* This leaves room below each for a heavy function, and for merged calls on both sides of it. */
#define HEAVY_CALLS (CALLS_MAX / 5)
#define HEAVY_FUNCTIONS 4096

/* What counts is more than `floor`. */
struct weights {
	int64_t *of;
	size_t count;
	int64_t floor;
};

static void keep_heaviest(struct weights *weights, size_t most)
{
	int64_t *copy = must_array(weights->count, int64_t);

	memcpy(copy, weights->of, weights->count * sizeof(*copy));
	weights->floor = most < weights->count ? nth_largest(copy, weights->count, most) : 0;
	free(copy);
}

/* With callees, and of both sides together. */
static struct weights weigh_calls(const struct tree *calls)
{
	int64_t *totals = must_array(calls->nodes.count, int64_t);

	for (uint32_t node = calls->nodes.count; node-- > 1;) {
		const struct amount *of = tree_node(calls, node)->of;
		int64_t *above = &totals[tree_key(calls, node)->parent];

		totals[node] = value_sum(totals[node], value_sum(of[NEW].self, of[BASE].self));
		*above = value_sum(*above, totals[node]);
	}
	return (struct weights){ totals, calls->nodes.count, 0 };
}

static struct weights weigh_functions(const struct view *view, struct pruned_function *functions)
{
	struct report_rows found = aggregate(view, BY_FUNCTION, 0);
	int64_t *totals = must_array(view->names.count, int64_t);

	for (const struct report_row *row = found.rows; row < found.rows + found.count; row++) {
		int name = intern_find(&view->names, row->name, strlen(row->name));

		for (int side = 0; side < SIDES; side++)
			functions[name].totals[side] = row->of[side].total;
		totals[name] = value_sum(row->of[NEW].total, row->of[BASE].total);
	}
	rows_free(&found);
	return (struct weights){ totals, view->names.count, 0 };
}

/* Whether the result is small enough. */
static bool try_merging(struct pruned *pruned, const struct tree *all, uint32_t marker,
			const struct weights *calls, const struct weights *functions)
{
	intern_clear(&pruned->calls.nodes);
	tree_init(&pruned->calls);
	for (size_t name = 0; name < functions->count; name++)
		pruned->functions[name].is_merged = false;
	for (uint32_t node = 1; node < all->nodes.count; node++) {
		uint32_t name = tree_key(all, node)->name;
		uint32_t parent = pruned->call_of[tree_key(all, node)->parent];
		bool is_light =
			calls->of[node] <= calls->floor && functions->of[name] <= functions->floor;

		pruned->functions[name].is_merged |= is_light;
		pruned->call_of[node] =
			is_light && tree_key(&pruned->calls, parent)->name == marker
				? parent
				: tree_child(&pruned->calls, parent, is_light ? marker : name);
		if (pruned->calls.nodes.count > CALLS_MAX)
			return false;
	}
	return true;
}

static void merge(struct pruned *pruned, struct view *view)
{
	uint32_t marker = must_intern(&view->names, MERGED, strlen(MERGED));

	pruned->functions = must_array(view->names.count, struct pruned_function);

	struct weights calls = weigh_calls(&view->calls);
	struct weights functions = weigh_functions(view, pruned->functions);
	size_t most = HEAVY_FUNCTIONS;

	/* It ends: with no function kept, each heavy call has at most one merged child. */
	keep_heaviest(&calls, HEAVY_CALLS);
	do {
		keep_heaviest(&functions, most);
		most /= 2;
	} while (!try_merging(pruned, &view->calls, marker, &calls, &functions));
	free(calls.of);
	free(functions.of);
}

struct pruned prune(struct view *view)
{
	const struct tree *all = &view->calls;
	struct pruned pruned = { .call_of = must_array(all->nodes.count, uint32_t) };

	tree_init(&pruned.calls);
	if (all->nodes.count > CALLS_MAX)
		merge(&pruned, view);
	for (uint32_t node = 1; node < all->nodes.count && !pruned.functions; node++)
		pruned.call_of[node] = tree_child(&pruned.calls, tree_key(all, node)->parent,
						  tree_key(all, node)->name);
	return pruned;
}

void pruned_free(struct pruned *pruned)
{
	intern_clear(&pruned->calls.nodes);
	free(pruned->call_of);
	free(pruned->functions);
}
