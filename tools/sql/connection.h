/* The database that the tenants share, and the read-only connections that they take turns on. */
#ifndef GRUNNING_SQL_CONNECTION_H
#define GRUNNING_SQL_CONNECTION_H

#include <grunning/rt.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

/* Start with all zeros. */
struct database {
	char *path;	      /* The data is in this file, */
	unsigned char *image; /* or else in memory that all connections share. */
	sqlite3_int64 image_size;
	grt_mutex lock;
	struct connection *idle; /* last in, first out: its caches are the warmest */
};

struct connection {
	sqlite3 *db;
	struct connection *next; /* among the idle */
	const char *refusal;	 /* why we denied the present statement */
	bool tainted;		 /* a PRAGMA may have changed it, so it must not be used again */
};

/* Opens it and parses the schema. On failure, returns NULL and a message for the caller to free. */
struct connection *connection_open(const struct database *database, char **error);
void connection_close(struct connection *connection);

/* Runs one statement and adds its rows to `rows`. False if it fails. May switch. */
bool step_through(sqlite3 *db, const char *sql, int64_t *rows);

/* Opens a SQLite file, or loads a script, or says why not. Either way, call database_close(). */
bool database_open(struct database *database, const char *path);
void database_close(struct database *database);

/* An idle connection, or NULL: then open one. Hand either to database_put(). */
struct connection *database_take(struct database *database);
void database_put(struct database *database, struct connection *connection);

#endif
