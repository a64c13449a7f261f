/* The results for programs. Entries are written one at a time, as there may be millions. */
#include "tools/sql/report.h"
#include "tools/sql/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

/* When it has no memory, jansson may leave a key out of its output and report success. */
static void *allocate(size_t size)
{
	return must(malloc(size));
}

static json_t *string_or_null(const char *text)
{
	if (!text)
		return json_null();

	char *utf8 = text_as_utf8(text);
	json_t *string = json_string(utf8);

	free(utf8);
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
	char *text = json_dumps(entry, JSON_ENSURE_ASCII);

	fputs(text, stdout);
	free(text);
	json_decref(entry);
}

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
