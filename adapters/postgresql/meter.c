/*
 * Follows the executor from node to node.
 *
 * Exactly one node is billed at any moment, so the nodes' own times add up to the whole. Most nodes
 * are seen by wrapping ExecProcNodeReal. Hash and the bitmap nodes are run by MultiExecProcNode(),
 * which is a plain switch, so they are found from their neighbours:
 *
 * 1. When a node returns, its parent in the plan is billed, whoever was billed before. That gives
 *    Hash the time between the rows of its input.
 * 2. A Bitmap Index Scan is seen in its index's amgetbitmap(), and returns by rule 1.
 * 3. When the input of such a node ends, it may have more to do, and nothing says when it is done.
 *    It is billed until the join or heap scan above it calls a node, returns, or tests a row.
 */
#include "meter.h"

#include "access/amapi.h"
#include "access/relscan.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/rel.h"

/* Nodes that would be deeper become siblings here. The levels left are for nested measurements. */
#define NESTING_MAX (GRUNNING_ACCOUNT_DEPTH_MAX - 16)

struct node *current_node;

/*
 * Accounts. A node gets one when it is first entered, so a FETCH pays only for the nodes that it
 * runs, and a cursor's time always falls within the account of whoever fetches from it.
 */

static int depth_of(const grunning_account *account)
{
	int depth = account != NULL;

	for (const char *c = grunning_account_path(account); *c; c++)
		depth += *c == '/';
	return depth;
}

bool meter_has_room(void)
{
	return depth_of(grunning_account_current()) + 2 <= NESTING_MAX;
}

static void create_account(struct node *node, grunning_account *parent, const char *name)
{
	int error = grunning_account_create(&node->account, parent, name);

	if (error == -E2BIG)
		ereport(ERROR, errcode(ERRCODE_STATEMENT_TOO_COMPLEX),
			errmsg("statements whose CPU time is measured are nested too deeply"));
	if (error)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
			errmsg("could not create account \"%s\": %s", name, strerror(-error)));
	node->next_open = node->plan->open;
	node->plan->open = node;
}

static pg_noinline void open_account(struct node *node)
{
	struct node *parent = node->parent;
	const char *relation = node_relation(node);
	char name[GRUNNING_ACCOUNT_NAME_MAX + 1];

	if (!parent->account)
		open_account(parent);
	if (parent->account_depth >= NESTING_MAX && parent->account_parent)
		parent = parent->account_parent;

	snprintf(name, sizeof(name), "%s%s%s", node_type(node), relation ? " on " : "",
		 relation ? relation : "");
	create_account(node, parent->account, name);
	node->account_parent = parent;
	node->account_depth = parent->account_depth + 1;
}

static inline void enter(struct node *node)
{
	if (unlikely(!node->account))
		open_account(node);
	current_node = node;
	grunning_account_enter(node->account);
}

/*
 * Nodes that ExecProcNode() does not run.
 */

/* A node resets this memory for each row that it tests. `func` is also called if it is freed. */
static void at_next_row(struct node *node, MemoryContextCallbackFunction func)
{
	MemoryContext memory = node->state->ps_ExprContext->ecxt_per_tuple_memory;
	MemoryContextCallback *callback = MemoryContextAlloc(memory, sizeof(*callback));

	*callback = (MemoryContextCallback){ .func = func, .arg = node };
	MemoryContextRegisterResetCallback(memory, callback);
}

/* The join above a Hash, or the heap scan above bitmap nodes. Any other node is its own. */
static struct node *consumer_of(struct node *node)
{
	while (node->multi_exec)
		node = node->parent;
	return node;
}

static void resume_consumer(void *consumer)
{
	if (current_node && consumer_of(current_node) == consumer)
		enter(consumer);
}

/* Rule 3. */
static void input_ended(struct node *node)
{
	if (node->multi_exec)
		at_next_row(consumer_of(node), resume_consumer);
}

/* While a heap scan may be building its bitmap, its indexes have a copy of their access method. */
struct index_hook {
	struct node *node;
	IndexScanDesc scan;
	IndexAmRoutine *replaced;
	IndexAmRoutine copy;
	struct index_hook *older;
};

static struct index_hook *index_hooks;

/* An index may be hooked several times, and scanned meanwhile by a statement that is not ours. */
static int64 get_bitmap(IndexScanDesc scan, TIDBitmap *bitmap)
{
	amgetbitmap_function real = NULL;
	struct node *node = NULL;

	for (const struct index_hook *hook = index_hooks; hook; hook = hook->older) {
		if (hook->scan->indexRelation == scan->indexRelation)
			real = hook->replaced->amgetbitmap;
		if (hook->scan == scan)
			node = hook->node;
	}
	if (!real)
		elog(ERROR, "pg_grunning's hook was left on an index");
	if (!node)
		return real(scan, bitmap);

	enter(node);

	int64 rows = real(scan, bitmap);

	enter(node->parent);
	input_ended(node->parent);
	return rows;
}

static bool hook_indexes(PlanState *state, void *context)
{
	struct node *node = plan_node(context, state->plan->plan_node_id);

	if (!node || !node->multi_exec)
		return false;
	if (!IsA(state, BitmapIndexScanState))
		return planstate_tree_walker(state, hook_indexes, context);

	struct index_hook *hook = MemoryContextAlloc(state->state->es_query_cxt, sizeof(*hook));

	hook->node = node;
	hook->scan = ((BitmapIndexScanState *)state)->biss_ScanDesc;
	hook->replaced = hook->scan->indexRelation->rd_indam;
	hook->copy = *hook->replaced;
	hook->copy.amgetbitmap = get_bitmap;
	hook->older = index_hooks;
	hook->scan->indexRelation->rd_indam = &hook->copy;
	index_hooks = hook;
	return false;
}

static void unhook_indexes(const struct index_hook *keep)
{
	while (index_hooks != keep) {
		struct index_hook *hook = index_hooks;

		hook->scan->indexRelation->rd_indam = hook->replaced;
		index_hooks = hook->older;
		pfree(hook);
	}
}

/* Stands in for a heap scan's filter, so that the first row's expressions are the scan's work. */
struct filter_hook {
	ExprState expression;
	ExprState *replaced;
	struct node *node;
};

static Datum run_filter(ExprState *expression, ExprContext *context, bool *null)
{
	const struct filter_hook *hook = (const struct filter_hook *)expression;

	resume_consumer(hook->node);
	*null = false;
	return hook->replaced ? ExecEvalExpr(hook->replaced, context, null) : BoolGetDatum(true);
}

static TupleTableSlot *exec_bitmap_heap_scan(PlanState *state)
{
	struct node *node = current_node;

	if (((BitmapHeapScanState *)state)->initialized)
		return node->real(state);

	const struct index_hook *older = index_hooks;
	TupleTableSlot *volatile slot = NULL;
	struct filter_hook filter = {
		.expression = { .flags = EEO_FLAG_IS_QUAL, .evalfunc = run_filter },
		.replaced = state->qual,
		.node = node,
	};

	PG_TRY();
	{
		hook_indexes(outerPlanState(state), node->plan);
		state->qual = &filter.expression;
		slot = node->real(state);
	}
	PG_FINALLY();
	{
		state->qual = filter.replaced;
		unhook_indexes(older);
	}
	PG_END_TRY();
	return slot;
}

/*
 * Wrapping.
 */

static TupleTableSlot *exec_node(PlanState *state)
{
	struct node *caller = current_node;
	int id = state->plan->plan_node_id;

	/* Rewinding a cursor can run a subplan outside ExecutorRun(). */
	if (unlikely(!caller || caller->plan->estate != state->state))
		return plan_find(state->state)->by_id[id]->real(state);

	struct node *node = caller->plan->by_id[id];

	enter(node);

	TupleTableSlot *slot = node->exec(state);

	if (node->subplan) {
		enter(caller);
	} else {
		enter(node->parent);
		if (unlikely(TupIsNull(slot)))
			input_ended(node->parent);
	}
	return slot;
}

static void wrap(struct node *node, ExecProcNodeMtd special)
{
	node->real = node->state->ExecProcNodeReal;
	node->exec = special ? special : node->real;
	ExecSetExecProcNode(node->state, exec_node);
}

static void rewrap_joins(void *arg)
{
	const struct node *gather = arg;

	if (current_node != gather)
		return;
	for (int i = gather->index + 1; i < list_length(gather->plan->nodes); i++) {
		struct node *node = list_nth(gather->plan->nodes, i);

		if (node->depth <= gather->depth)
			break;
		if (IsA(node->state, HashJoinState) && node->state->plan->parallel_aware &&
		    node->state->ExecProcNodeReal != exec_node)
			wrap(node, NULL);
	}
}

/*
 * Setting up a parallel plan gives each Parallel Hash Join a new function, in place of our wrapper.
 * A Gather does that in its first call, then resets its per-row memory, and then runs its child.
 */
static TupleTableSlot *exec_gather(PlanState *state)
{
	bool set_up = IsA(state, GatherState) ? ((GatherState *)state)->initialized
					      : ((GatherMergeState *)state)->initialized;

	if (!set_up)
		at_next_row(current_node, rewrap_joins);
	return current_node->real(state);
}

static void wrap_plan(struct plan *plan)
{
	for (int i = 0; i < list_length(plan->nodes); i++) {
		struct node *node = list_nth(plan->nodes, i);

		switch (nodeTag(node->state)) {
		case T_HashState:
		case T_BitmapAndState:
		case T_BitmapOrState:
		case T_BitmapIndexScanState:
			node->multi_exec = true;
			break;
		case T_BitmapHeapScanState:
			wrap(node, exec_bitmap_heap_scan);
			break;
		case T_GatherState:
		case T_GatherMergeState:
			wrap(node, exec_gather);
			break;
		default:
			wrap(node, NULL);
		}
	}
	plan->wrapped = true;
}

void meter_begin(struct plan *plan)
{
	int64 query_id = (int64)plan->estate->es_plannedstmt->queryId;
	char name[32] = "query";

	plan->caller = current_node;
	plan->caller_account = grunning_account_current();
	if (!plan->wrapped)
		wrap_plan(plan);
	if (query_id)
		snprintf(name, sizeof(name), "query " INT64_FORMAT, query_id);
	create_account(&plan->statement, plan->caller_account, name);
	plan->statement.account_depth = depth_of(plan->statement.account);
	enter(&plan->statement);
}

/* A nested statement's accounts are not subtracted, so its time is the calling node's own. */
void meter_end(struct plan *plan)
{
	current_node = plan->caller;
	grunning_account_enter(plan->caller_account);

	for (struct node *node = plan->open; node; node = node->next_open) {
		int64 ns = grunning_account_cpu_time(node->account);

		node->local_ns += ns;
		if (node->account_parent)
			node->account_parent->local_ns -= ns;
		grunning_account_release(node->account);
		node->account = NULL;
	}
	plan->open = NULL;
}
