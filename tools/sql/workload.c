/* Turning workload files into tenants, queries and their accounts. */
#include "tools/sql/workload.h"

#include "tools/sql/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct tenant *workload_find(const struct workload *workload, const char *name)
{
	for (size_t i = 0; i < workload->tenant_count; i++) {
		const struct tenant *tenant = &workload->tenants[i];

		if (tenant->account && strcmp(tenant_name(tenant), name) == 0)
			return tenant;
	}
	return NULL;
}

/* The file's stem. Files that share one stay apart, as "stem", "stem#2" and so on. */
static void choose_name(const struct workload *workload, const char *path, char *name, size_t size)
{
	const char *base = basename(path), *dot = strrchr(base, '.');
	int length = (int)(dot && dot > base ? (size_t)(dot - base) : strlen(base));
	int room = (int)(size - sizeof("#4294967295"));

	snprintf(name, size, "%.*s", length, base);
	for (unsigned number = 2; workload_find(workload, name); number++)
		snprintf(name, size, "%.*s#%u", length < room ? length : room, base, number);
}

static bool open_account(grunning_account **out, grunning_account *parent, const char *name)
{
	int error = grunning_account_create(out, parent, name);

	if (error)
		complain("cannot create the account %s: %s", name, strerror(-error));
	return !error;
}

/* `total` counts the queries of all tenants. */
static bool split_queries(struct tenant *tenant, size_t *total)
{
	struct splitter splitter = { .next = tenant->text, .line = 1 };
	struct statement statement;
	struct buffer queries = { 0 };

	while (split_next(&splitter, &statement)) {
		if (++*total > QUERIES_MAX) {
			complain("%s:%u: past the limit of %d statements", tenant->path,
				 statement.line, QUERIES_MAX);
			return false;
		}
		must_add(&queries, &(struct sql_query){ .statement = statement },
			 sizeof(struct sql_query));
		tenant->queries = (struct sql_query *)queries.bytes;
		tenant->query_count++;
	}
	if (tenant->query_count == 0)
		complain("%s: warning: no statements", tenant->path);
	return true;
}

static bool open_accounts(const struct workload *workload, struct tenant *tenant)
{
	char name[GRUNNING_ACCOUNT_NAME_MAX + 1];

	choose_name(workload, tenant->path, name, sizeof(name));
	if (!open_account(&tenant->account, NULL, name))
		return false;
	for (size_t i = 0; i < tenant->query_count; i++) {
		snprintf(name, sizeof(name), "q%zu", i + 1);
		if (!open_account(&tenant->queries[i].account, tenant->account, name))
			return false;
	}
	return true;
}

bool workload_load(struct workload *workload, char *const *paths, size_t count, size_t repeat)
{
	size_t queries = 0;

	while (workload->tenant_count < count) {
		struct tenant *tenant = &workload->tenants[workload->tenant_count];

		tenant->workload = workload;
		tenant->path = paths[workload->tenant_count++];
		tenant->text = source_read(tenant->path);
		if (!tenant->text || !split_queries(tenant, &queries))
			return false;
	}
	if (queries > EXECUTIONS_MAX / repeat) {
		complain("%zu statements, %zu times each, are past the limit of %d executions",
			 queries, repeat, EXECUTIONS_MAX);
		return false;
	}
	for (size_t i = 0; i < count; i++) {
		struct tenant *tenant = &workload->tenants[i];

		if (!open_accounts(workload, tenant))
			return false;
		tenant->execution_count = tenant->query_count * repeat;
		tenant->executions = must_array(tenant->execution_count, struct execution);
	}
	return true;
}
