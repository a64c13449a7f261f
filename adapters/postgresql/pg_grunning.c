/*
 * The server's hooks. Each decides what its call needs, and goes straight on if that is nothing.
 * Otherwise supervise() holds everything for the length of the call, and gives it back on any exit.
 */
#include "explain.h"
#include "limit.h"
#include "meter.h"
#include "workers.h"

#include "miscadmin.h"
#include "optimizer/planner.h"
#include "tcop/utility.h"

PG_MODULE_MAGIC;

#if PG_VERSION_NUM < 160000
void _PG_init(void);
#endif

static bool track_plans;

static planner_hook_type next_planner;
static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;
static ExecutorEnd_hook_type next_end;
static ProcessUtility_hook_type next_utility;

struct call {
	enum stage stage;
	bool limited;
	bool parallel;		 /* it may launch workers */
	struct plan *plan;	 /* to meter, if any */
	struct request *request; /* to make current, if any */

	union {
		struct {
			Query *query;
			const char *source;
			int options;
			ParamListInfo params;
			PlannedStmt *result;
		} planner;
		struct {
			QueryDesc *query;
			int flags;
			ScanDirection direction;
			uint64 count;
			bool once;
		} executor;
		struct {
			PlannedStmt *statement;
			const char *source;
			bool read_only_tree;
			ProcessUtilityContext context;
			ParamListInfo params;
			QueryEnvironment *environment;
			DestReceiver *dest;
			QueryCompletion *completion;
		} utility;
	};
};

static pg_attribute_always_inline void forward(struct call *call)
{
	switch (call->stage) {
	case STAGE_PLAN:
		call->planner.result = next_planner(call->planner.query, call->planner.source,
						    call->planner.options, call->planner.params);
		break;
	case STAGE_START:
		next_start(call->executor.query, call->executor.flags);
		break;
	case STAGE_RUN:
#if PG_VERSION_NUM >= 180000
		next_run(call->executor.query, call->executor.direction, call->executor.count);
#else
		next_run(call->executor.query, call->executor.direction, call->executor.count,
			 call->executor.once);
#endif
		break;
	case STAGE_FINISH:
		next_finish(call->executor.query);
		break;
	case STAGE_UTILITY:
		next_utility(call->utility.statement, call->utility.source,
			     call->utility.read_only_tree, call->utility.context,
			     call->utility.params, call->utility.environment, call->utility.dest,
			     call->utility.completion);
		break;
	}
}

static void supervise(struct call *call)
{
	struct request *outer_request = current_request;
	struct plan *measured = call->plan && call->plan->measured ? call->plan : NULL;
	bool collect = call->parallel && (measured || current_node);
	struct workers workers = { 0 };

	PG_TRY();
	{
		/* First, since meter_end() is called whatever else throws. */
		if (call->plan)
			meter_begin(call->plan);
		if (call->limited)
			limit_begin(call->stage);
		if (call->parallel)
			limit_share();
		if (collect)
			workers_begin(&workers, measured);
		if (call->request)
			current_request = call->request;
		forward(call);
		if (call->limited)
			limit_verify();
	}
	PG_FINALLY();
	{
		current_request = outer_request;
		if (call->limited)
			limit_end();
		if (call->plan)
			meter_end(call->plan);
		workers_end(&workers);
	}
	PG_END_TRY();
}

static pg_attribute_always_inline void dispatch(struct call *call)
{
	if (call->limited || call->plan || call->request ||
	    (call->parallel && (current_node || limit_active())))
		supervise(call);
	else
		forward(call);
}

static PlannedStmt *on_plan(Query *query, const char *source, int options, ParamListInfo params)
{
	struct call call = {
		.stage = STAGE_PLAN,
		.limited = limit_wanted(),
		.planner = { query, source, options, params },
	};

	dispatch(&call);
	return call.planner.result;
}

static void on_start(QueryDesc *query, int flags)
{
	bool measured = !(flags & EXEC_FLAG_EXPLAIN_ONLY) && explain_wanted(query);
	int64 start = measured ? grunning_cpu_time() : 0;
	struct call call = {
		.stage = STAGE_START,
		.limited = limit_wanted(),
		.executor = { .query = query, .flags = flags },
	};

	dispatch(&call);
	if (measured) {
		struct plan *plan = plan_create(query);

		plan->measured = true;
		plan->statement.local_ns = grunning_cpu_time() - start;
	}
}

/* Tracking is decided for each call, so that it reaches a cursor that is already open. */
static struct plan *plan_to_meter(const QueryDesc *query)
{
	struct plan *plan = plan_find(query->estate);

	if (plan && plan->measured)
		return plan;
	if (workers_wanted(query) || (track_plans && meter_has_room()))
		return plan ? plan : plan_create(query);
	return NULL;
}

#if PG_VERSION_NUM >= 180000
static void on_run(QueryDesc *query, ScanDirection direction, uint64 count)
#else
static void on_run(QueryDesc *query, ScanDirection direction, uint64 count, bool once)
#endif
{
	struct call call = {
		.stage = STAGE_RUN,
		.limited = limit_wanted(),
		.parallel = query->plannedstmt->parallelModeNeeded && count == 0,
		.plan = plan_to_meter(query),
		.executor = { .query = query, .direction = direction, .count = count },
	};

#if PG_VERSION_NUM < 180000
	call.executor.once = once;
#endif
	dispatch(&call);
	if (call.plan && workers_wanted(query))
		workers_report(call.plan);
}

/* Only a statement that writes has work left: its AFTER triggers, and CTEs that nobody read. */
static void on_finish(QueryDesc *query)
{
	if (query->operation == CMD_SELECT && !query->plannedstmt->hasModifyingCTE) {
		next_finish(query);
		return;
	}

	struct call call = {
		.stage = STAGE_FINISH,
		.limited = limit_wanted(),
		.plan = plan_to_meter(query),
		.executor = { .query = query },
	};

	dispatch(&call);
}

static void on_end(QueryDesc *query)
{
	struct plan *plan = plan_find(query->estate);

	if (plan && plan->measured)
		explain_end(plan, query, next_end);
	else
		next_end(query);
}

/* Those that build or vacuum indexes. The others can launch workers only through the executor. */
static bool launches_workers(const Node *statement)
{
	return IsA(statement, IndexStmt) || IsA(statement, ReindexStmt) ||
	       IsA(statement, VacuumStmt) || IsA(statement, ClusterStmt) ||
	       IsA(statement, AlterTableStmt) || IsA(statement, RefreshMatViewStmt);
}

/* However low the limit is, a session must be able to roll back and to raise it. */
static bool is_exempt(const Node *statement)
{
	return IsA(statement, TransactionStmt) || IsA(statement, VariableSetStmt);
}

static void on_utility(PlannedStmt *statement, const char *source, bool read_only_tree,
		       ProcessUtilityContext context, ParamListInfo params,
		       QueryEnvironment *environment, DestReceiver *dest,
		       QueryCompletion *completion)
{
	struct request explain = { .caller = current_node };
	struct call call = {
		.stage = STAGE_UTILITY,
		.limited = limit_wanted() && !is_exempt(statement->utilityStmt),
		.parallel = launches_workers(statement->utilityStmt),
		.request = explain_has_option(statement->utilityStmt) ? &explain : NULL,
		.utility = { statement, source, read_only_tree, context, params, environment, dest,
			     completion },
	};

	dispatch(&call);
}

void _PG_init(void)
{
	DefineCustomBoolVariable("grunning.track_plans",
				 "Bills the plan nodes of every statement to accounts.",
				 "The commands grunning record and grunning top show them.",
				 &track_plans, false, PGC_SUSET, 0, NULL, NULL, NULL);

	/* The first read takes a millisecond to calibrate the clock. Children inherit the result.
	 */
	if (process_shared_preload_libraries_in_progress)
		grunning_cpu_time();
	limit_init();
	workers_init();
	explain_init();
	MarkGUCPrefixReserved("grunning");

	next_planner = planner_hook ? planner_hook : standard_planner;
	next_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	next_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	next_finish = ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
	next_end = ExecutorEnd_hook ? ExecutorEnd_hook : standard_ExecutorEnd;
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	planner_hook = on_plan;
	ExecutorStart_hook = on_start;
	ExecutorRun_hook = on_run;
	ExecutorFinish_hook = on_finish;
	ExecutorEnd_hook = on_end;
	ProcessUtility_hook = on_utility;
}
