/* The database that the tenants share, and the read-only connections that they take turns on. */
#ifndef GRUNNING_SQL_CONNECTION_H
#define GRUNNING_SQL_CONNECTION_H

#include <grunning/rt.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

/* Where the data is: in a file, or else in memory that all connections share. */
struct origin {
	char *path;
	unsigned char *image;
	sqlite3_int64 image_size;
};

struct connection {
	sqlite3 *db;
	struct connection *next; /* among the idle */
	const char *refusal;	 /* why we denied the present statement */
	bool tainted;		 /* a PRAGMA may have changed it, so it must not be used again */
};

/* Opens it and parses the schema. On failure, returns NULL and a message for the caller to free. */
struct connection *connection_open(const struct origin *origin, char **error);
void connection_close(struct connection *connection);

/* Runs one statement to its end. Returns NULL, or a message for the caller to free. May switch. */
char *connection_run(struct connection *connection, const char *sql, int64_t *rows);

/* Runs one statement on any handle, adds its rows to `rows`, and returns whether it succeeded. */
bool step_through(sqlite3 *db, const char *sql, int64_t *rows);

/* Start with all zeros. */
struct database {
	struct origin origin;
	grt_mutex lock;
	struct connection *idle; /* last in, first out: its caches are the warmest */
};

/* Opens a SQLite file, or loads a script, or says why not. Either way, call database_close(). */
bool database_open(struct database *database, const char *path);
void database_close(struct database *database);

/* An idle connection, or NULL: then open one on `origin`. Hand either to database_put(). */
struct connection *database_take(struct database *database);
void database_put(struct database *database, struct connection *connection);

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
