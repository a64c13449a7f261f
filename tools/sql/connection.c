/* A read-only SQLite connection that green threads of different tenants can take turns on. */
#include "tools/sql/connection.h"

#include "base/compiler.h"
#include "tools/sql/text.h"

#include <grunning/rt.h>
#include <stdlib.h>
#include <string.h>

/* Of SQLite's virtual machine: a few microseconds. */
#define STEPS_PER_CHECKPOINT 100

#define LOCK_POLL (10 * MILLISECOND)
#define LOCK_PATIENCE (5 * SECOND)

static int on_progress(UNUSED void *arg)
{
	grt_checkpoint();
	return grt_cancelled();
}

/* Another process is writing. SQLite's own busy timeout would put the whole worker to sleep. */
static int on_busy(UNUSED void *arg, int attempts)
{
	return attempts < LOCK_PATIENCE / LOCK_POLL && grt_sleep(LOCK_POLL) == 0;
}

static bool sets_whole_process(const char *pragma)
{
	return sqlite3_strlike("%_heap_limit", pragma, 0) == 0 ||
	       sqlite3_strlike("%_store_directory", pragma, 0) == 0;
}

/* Keeps a statement from creating files, and from leaving anything behind for the next one. */
static int authorize(void *arg, int action, const char *name, const char *value,
		     UNUSED const char *schema, UNUSED const char *view)
{
	struct connection *connection = arg;

	switch (action) {
	case SQLITE_TRANSACTION:
	case SQLITE_SAVEPOINT:
		return SQLITE_IGNORE;
	case SQLITE_ATTACH: /* VACUUM INTO attaches its target. */
		connection->refusal = "the database is read-only, and no other can be opened";
		return SQLITE_DENY;
	case SQLITE_PRAGMA:
		if (value && sets_whole_process(name)) {
			connection->refusal = "this PRAGMA would affect other tenants";
			return SQLITE_DENY;
		}
		connection->tainted |= value != NULL;
		return SQLITE_OK;
	default:
		return SQLITE_OK;
	}
}

static int open_handle(const struct database *database, sqlite3 **db)
{
	/* A connection's pthread mutex would be held across a checkpoint, where we migrate. */
	if (database->path)
		return sqlite3_open_v2(database->path, db,
				       SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READONLY, NULL);

	int status =
		sqlite3_open_v2(":memory:", db, SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE, NULL);

	if (status == SQLITE_OK)
		status = sqlite3_deserialize(*db, "main", database->image, database->image_size,
					     database->image_size, SQLITE_DESERIALIZE_READONLY);
	/* Read the image in place, rather than copy it into each connection's cache. */
	if (status == SQLITE_OK)
		status = sqlite3_exec(*db, "PRAGMA mmap_size = 2147483647", NULL, NULL, NULL);
	return status;
}

struct connection *connection_open(const struct database *database, char **error)
{
	/* query_only covers temporary tables too. The SELECT makes SQLite parse the schema now. */
	static const char setup[] = "PRAGMA query_only = ON; SELECT 1 FROM sqlite_master LIMIT 0";
	struct connection *connection = must(calloc(1, sizeof(*connection)));

	if (open_handle(database, &connection->db) != SQLITE_OK ||
	    sqlite3_busy_handler(connection->db, on_busy, NULL) != SQLITE_OK ||
	    sqlite3_exec(connection->db, setup, NULL, NULL, NULL) != SQLITE_OK) {
		*error = must(strdup(sqlite3_errmsg(connection->db)));
		connection_close(connection);
		return NULL;
	}
	sqlite3_db_config(connection->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(connection->db, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
	sqlite3_set_authorizer(connection->db, authorize, connection);
	sqlite3_progress_handler(connection->db, STEPS_PER_CHECKPOINT, on_progress, NULL);
	return connection;
}

void connection_close(struct connection *connection)
{
	sqlite3_close(connection->db);
	free(connection);
}

bool step_through(sqlite3 *db, const char *sql, int64_t *rows)
{
	sqlite3_stmt *statement;

	if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
		return false;
	while (statement && sqlite3_step(statement) == SQLITE_ROW)
		++*rows;
	return sqlite3_finalize(statement) == SQLITE_OK;
}
