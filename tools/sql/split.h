/* Splitting SQL into statements. */
#ifndef GRUNNING_SQL_SPLIT_H
#define GRUNNING_SQL_SPLIT_H

#include <stdbool.h>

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
