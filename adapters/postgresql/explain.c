/* Shows the times of a plan: as rows, and from PostgreSQL 18 in EXPLAIN. */
#include "explain.h"

#include "meter.h"

#include "commands/defrem.h"
#include "commands/explain.h"
#include "commands/prepare.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "tcop/utility.h"
#include "utils/builtins.h"

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

enum column {
	ID,
	PARENT,
	DEPTH,
	TYPE,
	RELATION,
	SUBPLAN,
	CPU,
	SELF_CPU,
	WORKER_CPU,
	COLUMNS
};

struct row {
	Datum values[COLUMNS];
	bool nulls[COLUMNS];
};

struct request *current_request;

/* Functions that are run during planning start plans too, with other texts and no instruments. */
bool explain_wanted(const QueryDesc *query)
{
	const struct request *request = current_request;

	if (!request || request->caller != current_node)
		return false;
	return request->source ? strcmp(query->sourceText, request->source) == 0
			       : query->instrument_options != 0;
}

static void set_text(struct row *row, enum column column, const char *value)
{
	row->nulls[column] = !value;
	if (value)
		row->values[column] = CStringGetTextDatum(value);
}

static void fill_row(struct row *row, const struct node *node, int first_id)
{
	row->values[ID] = Int32GetDatum(first_id + node->index);
	row->values[PARENT] = Int32GetDatum(first_id + node->parent->index);
	row->nulls[PARENT] = node->depth == 0;
	row->values[DEPTH] = Int32GetDatum(node->depth);
	set_text(row, TYPE, node_type(node));
	set_text(row, RELATION, node_relation(node));
	set_text(row, SUBPLAN, node->subplan);
	row->values[CPU] = Int64GetDatum(node->inclusive_ns);
	row->values[SELF_CPU] = Int64GetDatum(node->self_ns);
	row->values[WORKER_CPU] = Int64GetDatum(node->inclusive_workers_ns);
}

/* Freeing what a sort or a hash table holds is part of its cost, and also frees `plan`. */
void explain_end(struct plan *plan, QueryDesc *query, ExecutorEnd_hook_type end)
{
	struct request *request = current_request;

	if (!explain_wanted(query) || !request->rows) {
		end(query);
		return;
	}

	int count = list_length(plan->nodes);
	struct row *rows = palloc0(count * sizeof(*rows));

	plan_sum(plan);
	for (int i = 0; i < count; i++)
		fill_row(&rows[i], list_nth(plan->nodes, i), request->nodes + 1);
	request->nodes += count;

	int64 start = grunning_cpu_time();

	end(query);

	int64 ns = grunning_cpu_time() - start;

	rows->values[CPU] = Int64GetDatum(DatumGetInt64(rows->values[CPU]) + ns);
	rows->values[SELF_CPU] = Int64GetDatum(DatumGetInt64(rows->values[SELF_CPU]) + ns);
	for (int i = 0; i < count; i++)
		tuplestore_putvalues(request->rows->setResult, request->rows->setDesc,
				     rows[i].values, rows[i].nulls);
}

/* The text that the executor will be given for `statement`, whose own text is `source`. */
static const char *executed_source(Node *statement, const char *source)
{
	switch (nodeTag(statement)) {
	case T_SelectStmt:
	case T_InsertStmt:
	case T_UpdateStmt:
	case T_DeleteStmt:
	case T_MergeStmt:
	case T_RefreshMatViewStmt:
		return source;
	case T_CreateTableAsStmt:
		return executed_source(((CreateTableAsStmt *)statement)->query, source);
	case T_ExecuteStmt:
		return pstrdup(FetchPreparedStatement(((ExecuteStmt *)statement)->name, true)
				       ->plansource->query_string);
	default:
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("grunning_explain cannot measure %s", CreateCommandName(statement)),
			errhint("Give it a statement that has a plan, such as SELECT or UPDATE."));
	}
}

static void check_spi(int result)
{
	if (result < 0)
		elog(ERROR, "grunning_explain: %s", SPI_result_code_string(result));
}

PG_FUNCTION_INFO_V1(grunning_explain);

Datum grunning_explain(PG_FUNCTION_ARGS)
{
	const char *source = text_to_cstring(PG_GETARG_TEXT_PP(0));

	InitMaterializedSRF(fcinfo, 0);
	check_spi(SPI_connect());

	SPIPlanPtr prepared = SPI_prepare_cursor(source, 0, NULL, CURSOR_OPT_PARALLEL_OK);

	check_spi(SPI_result);

	List *statements = SPI_plan_get_plan_sources(prepared);

	if (list_length(statements) != 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("grunning_explain takes one statement, and was given %d",
			       list_length(statements)));

	const CachedPlanSource *statement = linitial(statements);
	struct request *outer = current_request;
	struct request request = {
		.source = executed_source(statement->raw_parse_tree->stmt, source),
		.caller = current_node,
		.rows = (ReturnSetInfo *)fcinfo->resultinfo,
	};
	SPIExecuteOptions options = { .dest = None_Receiver };

	PG_TRY();
	{
		current_request = &request;
		check_spi(SPI_execute_plan_extended(prepared, &options));
	}
	PG_FINALLY();
	{
		current_request = outer;
	}
	PG_END_TRY();
	check_spi(SPI_finish());
	return (Datum)0;
}

#if PG_VERSION_NUM >= 180000

static int extension_id;
static explain_per_node_hook_type next_per_node;
static explain_validate_options_hook_type next_validate;

bool explain_has_option(const Node *statement)
{
	if (!IsA(statement, ExplainStmt))
		return false;

	const List *options = ((const ExplainStmt *)statement)->options;
	bool on = false;

	for (int i = 0; i < list_length(options); i++) {
		DefElem *option = list_nth(options, i);

		if (strcmp(option->defname, "cpu") == 0)
			on = defGetBoolean(option);
	}
	return on;
}

/* Our state is only a mark. */
static void set_option(ExplainState *es, DefElem *option, ParseState *parse)
{
	(void)parse;
	SetExplainExtensionState(es, extension_id, defGetBoolean(option) ? es : NULL);
}

static void validate_options(ExplainState *es, List *options, ParseState *parse)
{
	if (next_validate)
		next_validate(es, options, parse);
	if (GetExplainExtensionState(es, extension_id) && !es->analyze)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("EXPLAIN option %s requires ANALYZE", "CPU"));
}

static void print_times(const struct node *node, ExplainState *es)
{
	double total = (double)node->inclusive_ns / 1e6;
	double self = (double)node->self_ns / 1e6;
	double workers = (double)node->inclusive_workers_ns / 1e6;

	if (es->format != EXPLAIN_FORMAT_TEXT) {
		ExplainPropertyFloat("CPU Time", "ms", total, 3, es);
		ExplainPropertyFloat("Self CPU Time", "ms", self, 3, es);
		ExplainPropertyFloat("Worker CPU Time", "ms", workers, 3, es);
		return;
	}
	ExplainIndentText(es);
	appendStringInfo(es->str, "CPU Time: total=%.3f self=%.3f", total, self);
	if (node->inclusive_workers_ns)
		appendStringInfo(es->str, " workers=%.3f", workers);
	appendStringInfoString(es->str, " ms\n");
}

static void explain_node(PlanState *state, List *ancestors, const char *relationship,
			 const char *plan_name, ExplainState *es)
{
	if (next_per_node)
		next_per_node(state, ancestors, relationship, plan_name, es);
	if (!GetExplainExtensionState(es, extension_id))
		return;

	struct plan *plan = plan_find(state->state);
	const struct node *node = plan ? plan_node(plan, state->plan->plan_node_id) : NULL;

	if (node) {
		plan_sum(plan);
		print_times(node, es);
	}
}

void explain_init(void)
{
	extension_id = GetExplainExtensionId("pg_grunning");
	RegisterExtensionExplainOption("cpu", set_option);
	next_per_node = explain_per_node_hook;
	explain_per_node_hook = explain_node;
	next_validate = explain_validate_options_hook;
	explain_validate_options_hook = validate_options;
}

#else

bool explain_has_option(const Node *statement)
{
	(void)statement;
	return false;
}

void explain_init(void)
{
}

#endif
