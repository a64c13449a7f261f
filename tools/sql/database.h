/* The database that the tenants share, and its pool of connections. */
#ifndef GRUNNING_SQL_DATABASE_H
#define GRUNNING_SQL_DATABASE_H

#include "tools/sql/connection.h"

#include <grunning/rt.h>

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

#endif
