/* Reading a file of SQL, however an editor saved it. */
#ifndef GRUNNING_SQL_SOURCE_H
#define GRUNNING_SQL_SOURCE_H

#define SOURCE_MAX_MIB 256

/* The first bytes of a database file, the NUL included. */
#define SQLITE_MAGIC "SQLite format 3"

/* The file's text, which the caller frees; or NULL, having said why. */
char *source_read(const char *path);

#endif
