/*
 * The database that the tenants share, and its pool of connections.
 *
 * A script is loaded into memory, so that no file is left behind however the process ends.
 */
#include "tools/sql/connection.h"

#include "base/file.h"
#include "tools/sql/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool run_script(sqlite3 *db, const char *path, char *text)
{
	struct splitter splitter = { .next = text, .line = 1 };
	struct statement statement;
	int64_t rows = 0;

	while (split_next(&splitter, &statement)) {
		if (!step_through(db, statement.sql, &rows)) {
			complain("%s:%u: %s", path, statement.line, sqlite3_errmsg(db));
			return false;
		}
	}
	if (!sqlite3_get_autocommit(db)) {
		complain("%s: ends inside a transaction; is it cut short?", path);
		return false;
	}
	return true;
}

static bool load_script(struct database *database, const char *path)
{
	char *text = source_read(path);
	sqlite3 *db;

	if (!text)
		return false;
	sqlite3_open(":memory:", &db);

	bool loaded = run_script(must(db), path, text);

	free(text);
	if (loaded)
		database->image = sqlite3_serialize(db, "main", &database->image_size, 0);
	if (loaded && !database->image && database->image_size != 0) {
		complain("%s: its data does not fit in memory (the limit is 2 GiB); "
			 "load it into a SQLite file first",
			 path);
		loaded = false;
	}
	sqlite3_close(db);
	return loaded;
}

/* Contents count before names. A pipe can be read only once, and SQLite could not open it. */
static bool is_script(const char *path, const struct stat *status)
{
	char start[sizeof(SQLITE_MAGIC)];
	const char *extension = strrchr(path, '.');

	if (!S_ISREG(status->st_mode))
		return true;
	if (read_small_file(path, start, sizeof(start)) && strcmp(start, SQLITE_MAGIC) == 0)
		return false;
	return extension && strcasecmp(extension, ".sql") == 0;
}

bool database_open(struct database *database, const char *path)
{
	struct stat status;
	char *error;

	/* SQLite's memory statistics would put every query's malloc behind one lock. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

	if (stat(path, &status) != 0 || access(path, R_OK) != 0) {
		complain("%s: %s", path, strerror(errno));
		return false;
	}
	/* With "./" in front, SQLite takes "file:x" and ":memory:" for the files that they are. */
	if (!is_script(path, &status))
		database->path = text_format("%s%s", path[0] == '/' ? "" : "./", path);
	else if (!load_script(database, path))
		return false;

	database->idle = connection_open(database, &error);
	if (!database->idle) {
		bool foreign = strcmp(error, sqlite3_errstr(SQLITE_NOTADB)) == 0;

		complain("%s: %s%s", path, error, foreign ? " (a script's name ends in .sql)" : "");
		free(error);
	}
	return database->idle != NULL;
}

void database_close(struct database *database)
{
	while (database->idle) {
		struct connection *connection = database->idle;

		database->idle = connection->next;
		connection_close(connection);
	}
	sqlite3_free(database->image);
	free(database->path);
}

struct connection *database_take(struct database *database)
{
	grt_mutex_lock(&database->lock);
	struct connection *connection = database->idle;

	if (connection)
		database->idle = connection->next;
	grt_mutex_unlock(&database->lock);
	return connection;
}

void database_put(struct database *database, struct connection *connection)
{
	if (connection->tainted) {
		connection_close(connection);
		return;
	}
	grt_mutex_lock(&database->lock);
	connection->next = database->idle;
	database->idle = connection;
	grt_mutex_unlock(&database->lock);
}
