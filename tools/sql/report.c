/* The results: tables of tenants and queries or JSON, and the failures. */
#include "tools/sql/workload.h"

#include "base/compiler.h"
#include "tools/sql/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#define DEAREST 10
#define NAME_COLUMNS 32
#define SQL_COLUMNS 32

/* A sum over executions. */
struct cost_row {
	const char *name;
	const char *sql;
	size_t runs, failures;
	const char *first_error;
	struct query_cost cost;
};

static void add_execution(struct cost_row *row, const struct execution *execution)
{
	row->runs++;
	if (execution->error && row->failures++ == 0)
		row->first_error = execution->error;
	cost_add(&row->cost, execution->cost);
}

static struct cost_row query_row(const struct tenant *tenant, size_t index)
{
	const struct sql_query *query = &tenant->queries[index];
	struct cost_row row = { .name = grunning_account_path(query->account),
				.sql = query->statement.sql };

	for (size_t i = index; i < tenant->execution_count; i += tenant->query_count)
		add_execution(&row, &tenant->executions[i]);
	return row;
}

/* The clocks are the account's, which also holds what the tenant cost outside its queries. */
static struct cost_row tenant_row(const struct tenant *tenant)
{
	struct cost_row row = { .name = tenant_name(tenant) };

	for (size_t i = 0; i < tenant->execution_count; i++)
		add_execution(&row, &tenant->executions[i]);
	row.cost.cpu_ns = grunning_account_cpu_time(tenant->account);
	row.cost.running_ns = grunning_account_time(tenant->account);
	return row;
}

/* Fills `rows`, which has room for DEAREST + 1, dearest first; and returns how many. */
static size_t find_dearest(const struct workload *workload, struct cost_row *rows)
{
	size_t count = 0;

	for (size_t t = 0; t < workload->tenant_count; t++) {
		for (size_t q = 0; q < workload->tenants[t].query_count; q++) {
			struct cost_row row = query_row(&workload->tenants[t], q);
			size_t place = count;

			for (; place > 0 && rows[place - 1].cost.cpu_ns < row.cost.cpu_ns; place--)
				rows[place] = rows[place - 1];
			rows[place] = row;
			count += count < DEAREST;
		}
	}
	return count;
}

static int widest_name(const struct cost_row *rows, size_t count, int widest)
{
	for (size_t i = 0; i < count; i++) {
		int width;

		free(text_for_terminal(rows[i].name, NAME_COLUMNS, &width));
		widest = width > widest ? width : widest;
	}
	return widest;
}

static double in_ms(int64_t nanos)
{
	return (double)nanos / MILLISECOND;
}

static void print_row(const struct cost_row *row, int name_columns)
{
	int width;
	char *name = text_for_terminal(row->name, NAME_COLUMNS, &width);

	printf("%s%*s %6zu %6zu %9" PRId64 " %10.3f %11.3f %14.3f", name, name_columns - width, "",
	       row->runs, row->failures, row->cost.rows, in_ms(row->cost.cpu_ns),
	       in_ms(row->cost.running_ns), in_ms(row->cost.runnable_ns));
	free(name);
	if (row->sql) {
		char *sql = text_for_terminal(row->sql, SQL_COLUMNS, NULL);

		printf("  %s", sql);
		free(sql);
	}
	putchar('\n');
}

static void print_table(const char *title, const struct cost_row *rows, size_t count,
			int name_columns)
{
	if (count == 0)
		return;
	printf("%-*s %6s %6s %9s %10s %11s %14s%s\n", name_columns, title, "runs", "failed", "rows",
	       "CPU ms", "running ms", "queue wait ms", rows[0].sql ? "  SQL" : "");
	for (size_t i = 0; i < count; i++)
		print_row(&rows[i], name_columns);
	putchar('\n');
}

void report_tables(const struct workload *workload)
{
	static const char queries_title[] = "dearest queries";
	struct cost_row tenants[TENANTS_MAX], queries[DEAREST + 1];
	size_t dearest = find_dearest(workload, queries);
	int64_t known = workload->accounted_cpu_ns + workload->scheduler_cpu_ns;

	for (size_t i = 0; i < workload->tenant_count; i++)
		tenants[i] = tenant_row(&workload->tenants[i]);

	int columns = widest_name(tenants, workload->tenant_count,
				  widest_name(queries, dearest, sizeof(queries_title) - 1));

	print_table("tenant", tenants, workload->tenant_count, columns);
	print_table(queries_title, queries, dearest, columns);
	printf("CPU: %.3f ms accounted + %.3f ms scheduler; getrusage says %.3f ms",
	       in_ms(workload->accounted_cpu_ns), in_ms(workload->scheduler_cpu_ns),
	       in_ms(workload->process_cpu_ns));
	if (workload->process_cpu_ns > 0)
		printf(" (%.1f%% explained)", 100 * in_ms(known) / in_ms(workload->process_cpu_ns));
	putchar('\n');
}

bool report_failures(const struct workload *workload)
{
	bool any = false;

	for (size_t t = 0; t < workload->tenant_count; t++) {
		const struct tenant *tenant = &workload->tenants[t];

		for (size_t q = 0; q < tenant->query_count; q++) {
			struct cost_row row = query_row(tenant, q);
			unsigned line = tenant->queries[q].statement.line;

			if (row.failures && row.runs > 1)
				complain("%s:%u: %s (%zu of %zu runs failed)", tenant->path, line,
					 row.first_error, row.failures, row.runs);
			else if (row.failures)
				complain("%s:%u: %s", tenant->path, line, row.first_error);
			any |= row.failures > 0;
		}
	}
	return any;
}

/* When it has no memory, jansson may leave a key out of its output and report success. */
static void *allocate(size_t size)
{
	return must(malloc(size));
}

static json_t *string_or_null(const char *text)
{
	struct buffer utf8 = { 0 };

	for (size_t valid; text && *text; text += valid ?: 1) {
		valid = text_valid_length(text);
		must_add(&utf8, valid ? text : REPLACEMENT, valid ?: strlen(REPLACEMENT));
	}

	json_t *string = text ? json_string(buffer_string(&utf8)) : json_null();

	buffer_free(&utf8);
	return string;
}

static void print_execution(const struct tenant *tenant, size_t index)
{
	const struct execution *execution = &tenant->executions[index];
	const struct sql_query *query = query_of(tenant, index);
	json_t *entry = json_object();

	json_object_set_new(entry, "tenant", string_or_null(tenant_name(tenant)));
	json_object_set_new(entry, "account",
			    string_or_null(grunning_account_path(query->account)));
	json_object_set_new(entry, "file", string_or_null(tenant->path));
	json_object_set_new(entry, "line", json_integer(query->statement.line));
	json_object_set_new(entry, "sql", string_or_null(query->statement.sql));
	json_object_set_new(entry, "rows", json_integer(execution->cost.rows));
	json_object_set_new(entry, "cpu_ns", json_integer(execution->cost.cpu_ns));
	json_object_set_new(entry, "running_ns", json_integer(execution->cost.running_ns));
	json_object_set_new(entry, "runnable_ns", json_integer(execution->cost.runnable_ns));
	json_object_set_new(entry, "error", string_or_null(execution->error));

	/* Escaped to ASCII, it is safe on a terminal too. */
	json_dumpf(entry, stdout, JSON_ENSURE_ASCII);
	json_decref(entry);
}

/* Entries are written one at a time, as there may be millions. */
void report_json(const struct workload *workload)
{
	const char *separator = "";

	json_set_alloc_funcs(allocate, free);
	printf("{\n  \"queries\": [");
	for (size_t t = 0; t < workload->tenant_count; t++) {
		for (size_t i = 0; i < workload->tenants[t].execution_count; i++) {
			printf("%s\n    ", separator);
			print_execution(&workload->tenants[t], i);
			separator = ",";
		}
	}
	printf("\n  ],\n");
	printf("  \"accounted_cpu_ns\": %" PRId64 ",\n", workload->accounted_cpu_ns);
	printf("  \"scheduler_cpu_ns\": %" PRId64 ",\n", workload->scheduler_cpu_ns);
	printf("  \"process_cpu_ns\": %" PRId64 "\n}\n", workload->process_cpu_ns);
}
