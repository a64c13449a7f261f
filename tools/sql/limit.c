/*
 * A query asks about its budget in SQLite's progress handler. But that is called after a number of
 * steps, however long they take. So another thread waits inside the same account, where the runtime
 * cancels its wait, and it then interrupts the connection.
 */
#include "tools/sql/connection.h"

#include "base/compiler.h"
#include "tools/sql/text.h"

#include <stdlib.h>

int limit_open_account(grunning_account **out, grunning_account *tenant, const char *name,
		       int64_t nanos)
{
	struct grunning_budget budget = { .size = sizeof(budget), .limit_ns = nanos };
	int error = grunning_account_create(out, tenant, name);

	if (!error && (error = grunning_account_set_budget(*out, &budget)))
		grunning_account_release(*out);
	return error;
}

static void publish(struct limit *limit, struct connection *connection)
{
	grt_mutex_lock(&limit->lock);
	limit->connection = connection;
	grt_mutex_unlock(&limit->lock);
}

char *limit_run(struct limit *limit, struct connection *connection, const char *sql, int64_t *rows)
{
	publish(limit, connection);

	char *error = connection_run(connection, sql, rows);

	publish(limit, NULL);
	if (!error || !grt_cancelled())
		return error;
	free(error);
	return text_format("CPU limit exceeded (--cpu-limit)");
}

void limit_watch(struct limit *limit, grunning_account *account, grt_thread *query)
{
	grunning_account *own = grunning_account_enter(account);
	int result = grt_wait(query, GRT_FOREVER);

	grunning_account_enter(own);

	/* SQLite forgets an interrupt when it starts to parse, and again when it starts to run. */
	for (; result; result = grt_wait(query, grt_now() + MILLISECOND)) {
		grt_mutex_lock(&limit->lock);
		if (limit->connection)
			sqlite3_interrupt(limit->connection->db);
		grt_mutex_unlock(&limit->lock);
	}
}
