/* Builds the record of a plan, names its nodes, and adds their times up. */
#include "plan.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/rel.h"

/* Newest first. There are several with nested statements and with cursors. */
static dlist_head plans = DLIST_STATIC_INIT(plans);

struct walk {
	struct node *parent;
	Bitmapset *seen;
};

static const char *subplan_name(const List *subplans, const PlanState *state)
{
	for (int i = 0; i < list_length(subplans); i++) {
		const SubPlanState *subplan = list_nth(subplans, i);

		if (subplan->planstate == state)
			return subplan->subplan->plan_name;
	}
	return NULL;
}

static bool add_node(PlanState *state, void *context)
{
	struct walk *walk = context;
	struct node *parent = walk->parent;
	struct plan *plan = parent->plan;
	int id = state->plan->plan_node_id;

	/* Several nodes may refer to one subplan. It belongs to the first, as in EXPLAIN. */
	if (bms_is_member(id, walk->seen))
		return false;
	walk->seen = bms_add_member(walk->seen, id);
	plan->ids = Max(plan->ids, id + 1);

	struct node *node = palloc(sizeof(*node));

	*node = (struct node){
		.plan = plan,
		.parent = parent,
		.state = state,
		.index = list_length(plan->nodes),
		.depth = parent->depth + 1,
	};
	if (parent->state) {
		node->subplan = subplan_name(parent->state->initPlan, state);
		if (!node->subplan)
			node->subplan = subplan_name(parent->state->subPlan, state);
	}
	plan->nodes = lappend(plan->nodes, node);

	walk->parent = node;
	planstate_tree_walker(state, add_node, walk);
	walk->parent = parent;
	return false;
}

static void forget_plan(void *plan)
{
	dlist_delete(&((struct plan *)plan)->link);
}

struct plan *plan_create(const QueryDesc *query)
{
	MemoryContext memory = query->estate->es_query_cxt;
	MemoryContext previous = MemoryContextSwitchTo(memory);
	struct plan *plan = palloc0(sizeof(*plan));
	struct walk walk = { .parent = &plan->statement };

	plan->estate = query->estate;
	plan->statement.plan = plan;
	plan->statement.depth = -1;
	add_node(query->planstate, &walk);

	plan->by_id = palloc0(plan->ids * sizeof(struct node *));
	for (int i = 0; i < list_length(plan->nodes); i++) {
		struct node *node = list_nth(plan->nodes, i);

		plan->by_id[node->state->plan->plan_node_id] = node;
	}
	MemoryContextSwitchTo(previous);

	plan->on_free = (MemoryContextCallback){ .func = forget_plan, .arg = plan };
	MemoryContextRegisterResetCallback(memory, &plan->on_free);
	dlist_push_head(&plans, &plan->link);
	return plan;
}

struct plan *plan_find(const EState *estate)
{
	for (dlist_node *link = plans.head.next; link != &plans.head; link = link->next) {
		struct plan *plan = dlist_container(struct plan, link, link);

		if (plan->estate == estate)
			return plan;
	}
	return NULL;
}

struct node *plan_node(const struct plan *plan, int id)
{
	return id < plan->ids ? plan->by_id[id] : NULL;
}

void plan_sum(struct plan *plan)
{
	struct node *top = linitial(plan->nodes);

	if (plan->summed)
		return;
	plan->summed = true;
	top->local_ns += plan->statement.local_ns;
	top->workers_ns += plan->statement.workers_ns;

	for (int i = list_length(plan->nodes) - 1; i >= 0; i--) {
		struct node *node = list_nth(plan->nodes, i);

		node->self_ns = node->local_ns + node->workers_ns;
		node->inclusive_ns += node->self_ns;
		node->inclusive_workers_ns += node->workers_ns;
		node->parent->inclusive_ns += node->inclusive_ns;
		node->parent->inclusive_workers_ns += node->inclusive_workers_ns;
	}
}

/* The server keeps these names inside ExplainNode(). */
static const char *const type_names[] = {
	[T_Agg] = "Aggregate",
	[T_Append] = "Append",
	[T_BitmapAnd] = "BitmapAnd",
	[T_BitmapHeapScan] = "Bitmap Heap Scan",
	[T_BitmapIndexScan] = "Bitmap Index Scan",
	[T_BitmapOr] = "BitmapOr",
	[T_CteScan] = "CTE Scan",
	[T_CustomScan] = "Custom Scan",
	[T_ForeignScan] = "Foreign Scan",
	[T_FunctionScan] = "Function Scan",
	[T_Gather] = "Gather",
	[T_GatherMerge] = "Gather Merge",
	[T_Group] = "Group",
	[T_Hash] = "Hash",
	[T_HashJoin] = "Hash Join",
	[T_IncrementalSort] = "Incremental Sort",
	[T_IndexOnlyScan] = "Index Only Scan",
	[T_IndexScan] = "Index Scan",
	[T_Limit] = "Limit",
	[T_LockRows] = "LockRows",
	[T_Material] = "Materialize",
	[T_Memoize] = "Memoize",
	[T_MergeAppend] = "Merge Append",
	[T_MergeJoin] = "Merge Join",
	[T_ModifyTable] = "ModifyTable",
	[T_NamedTuplestoreScan] = "Named Tuplestore Scan",
	[T_NestLoop] = "Nested Loop",
	[T_ProjectSet] = "ProjectSet",
	[T_RecursiveUnion] = "Recursive Union",
	[T_Result] = "Result",
	[T_SampleScan] = "Sample Scan",
	[T_SeqScan] = "Seq Scan",
	[T_SetOp] = "SetOp",
	[T_Sort] = "Sort",
	[T_SubqueryScan] = "Subquery Scan",
	[T_TableFuncScan] = "Table Function Scan",
	[T_TidRangeScan] = "Tid Range Scan",
	[T_TidScan] = "Tid Scan",
	[T_Unique] = "Unique",
	[T_ValuesScan] = "Values Scan",
	[T_WindowAgg] = "WindowAgg",
	[T_WorkTableScan] = "WorkTable Scan",
};

const char *node_type(const struct node *node)
{
	size_t tag = nodeTag(node->state->plan);

	return tag < lengthof(type_names) && type_names[tag] ? type_names[tag] : "???";
}

const char *node_relation(const struct node *node)
{
	PlanState *state = node->state;
	Relation relation;

	switch (nodeTag(state->plan)) {
	case T_CteScan:
	case T_WorkTableScan:
		return exec_rt_fetch(((Scan *)state->plan)->scanrelid, state->state)->ctename;
	case T_BitmapIndexScan:
		relation = ((BitmapIndexScanState *)state)->biss_RelationDesc;
		break;
	case T_ModifyTable:
		relation = ((ModifyTableState *)state)->rootResultRelInfo->ri_RelationDesc;
		break;
	case T_BitmapHeapScan:
	case T_CustomScan:
	case T_ForeignScan:
	case T_IndexOnlyScan:
	case T_IndexScan:
	case T_SampleScan:
	case T_SeqScan:
	case T_TidRangeScan:
	case T_TidScan:
		relation = ((ScanState *)state)->ss_currentRelation;
		break;
	default:
		return NULL;
	}
	return relation ? RelationGetRelationName(relation) : NULL;
}
