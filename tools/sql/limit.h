/* Holding one execution to a limit on its CPU time. */
#ifndef GRUNNING_SQL_LIMIT_H
#define GRUNNING_SQL_LIMIT_H

#include "tools/sql/connection.h"

#include <grunning/rt.h>

/* What a query's thread shares with the thread that watches it. Start with all zeros. */
struct limit {
	grt_mutex lock;
	struct connection *connection; /* while the query uses it */
};

/* Makes an account that may use `nanos`. Returns 0 or -errno. */
int limit_open_account(grunning_account **out, grunning_account *tenant, const char *name,
		       int64_t nanos);

/* For the query: connection_run(), with an error that names the limit if that is spent. */
char *limit_run(struct limit *limit, struct connection *connection, const char *sql, int64_t *rows);

/* For the watcher: waits for the query's thread to end, and ends it if `account` is spent. */
void limit_watch(struct limit *limit, grunning_account *account, grt_thread *query);

#endif
