/* Users' text: read from files, split into statements, and made fit for JSON and terminals. */
#ifndef GRUNNING_SQL_TEXT_H
#define GRUNNING_SQL_TEXT_H

#include "base/must.h"

#define REPLACEMENT "\xEF\xBF\xBD" /* U+FFFD, for each byte that is not UTF-8 */

/* The length of the longest prefix that is UTF-8. */
size_t text_valid_length(const char *text);

/*
 * A copy on one line, with nothing that could command a terminal, cut with "..." to at most
 * `columns` wide. The caller frees it. `width` may be NULL.
 */
char *text_for_terminal(const char *text, int columns, int *width);

/* Writes one line to standard error. */
#define complain(...) complain_of(text_format(__VA_ARGS__))
void complain_of(char *message);

/* The caller frees the result. */
__attribute__((format(printf, 1, 2))) char *text_format(const char *format, ...);

#define SOURCE_MAX_MIB 256

/* The first bytes of a database file, the NUL included. */
#define SQLITE_MAGIC "SQLite format 3"

/* The file's text, which the caller frees; or NULL, having said why. */
char *source_read(const char *path);

/* Start with `next` at the text, and `line` 1. */
struct splitter {
	char *next;
	unsigned line;
};

struct statement {
	const char *sql; /* from its first token to its last, without the ';' */
	unsigned line;	 /* of its first token */
};

/* False at the end. The statement points into the text, where a NUL is written to end it. */
bool split_next(struct splitter *splitter, struct statement *out);

#endif
