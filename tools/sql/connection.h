/* A read-only SQLite connection that green threads of different tenants can take turns on. */
#ifndef GRUNNING_SQL_CONNECTION_H
#define GRUNNING_SQL_CONNECTION_H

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

#endif
