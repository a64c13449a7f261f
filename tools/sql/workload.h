/* What is to be run, and what it cost: tenants, their queries, and each query's executions. */
#ifndef GRUNNING_SQL_WORKLOAD_H
#define GRUNNING_SQL_WORKLOAD_H

#include "tools/sql/connection.h"
#include "tools/sql/text.h"

#include <grunning/grunning.h>

#define TENANTS_MAX 256
#define QUERIES_MAX 1000000	/* in all files together */
#define EXECUTIONS_MAX 10000000 /* queries times repeats */

struct query_cost {
	int64_t rows;
	int64_t cpu_ns;
	int64_t running_ns;
	int64_t runnable_ns; /* waiting for a processor, after a preemption too */
};

struct execution {
	struct query_cost cost;
	char *error; /* NULL on success */
};

struct sql_query {
	struct statement statement;
	grunning_account *account; /* "tenant/qN", for all its executions */
};

struct tenant {
	struct workload *workload;
	const char *path;
	char *text;		   /* the file, which the statements point into */
	grunning_account *account; /* its path is the tenant's name */
	struct sql_query *queries;
	size_t query_count;
	struct execution *executions; /* the file from top to bottom, once for each repeat */
	size_t execution_count;
	_Atomic size_t claimed; /* executions that its sessions have taken, in order */
};

/* Start with all zeros. */
struct workload {
	struct tenant tenants[TENANTS_MAX];
	size_t tenant_count;
	struct database database;
	int64_t cpu_limit_ns; /* for each execution; 0 for none */

	/* Over the query phase. */
	int64_t accounted_cpu_ns;
	int64_t scheduler_cpu_ns;
	int64_t process_cpu_ns;
	int error; /* why a session could not be started */
};

/* Makes a tenant of each file, or says why not. It lasts until the program exits. */
bool workload_load(struct workload *workload, char *const *paths, size_t count, size_t repeat);

/* NULL if no tenant has that name. */
const struct tenant *workload_find(const struct workload *workload, const char *name);

static inline void cost_add(struct query_cost *sum, struct query_cost part)
{
	sum->rows += part.rows;
	sum->cpu_ns += part.cpu_ns;
	sum->running_ns += part.running_ns;
	sum->runnable_ns += part.runnable_ns;
}

static inline const char *tenant_name(const struct tenant *tenant)
{
	return grunning_account_path(tenant->account);
}

static inline const struct sql_query *query_of(const struct tenant *tenant, size_t execution)
{
	return &tenant->queries[execution % tenant->query_count];
}

/* Fills in the executions and the totals. False, having said why, if the runtime cannot start. */
bool execute(struct workload *workload);

/* Both write to standard output, and leave its errors for the caller to find. */
void report_tables(const struct workload *workload);
void report_json(const struct workload *workload);

/* Names each query that failed on standard error, and returns whether any did. */
bool report_failures(const struct workload *workload);

#endif
