/* Output in two forms: aligned tables for people, and JSON for programs. Both take any bytes. */
#ifndef GRUNNING_CLI_TABLE_H
#define GRUNNING_CLI_TABLE_H

#include "base/must.h"

#include <jansson.h>

#define TABLE_COLUMNS_MAX 16

/* All zeros is empty. Name the columns, then add cells row by row. */
struct table {
	unsigned columns;
	struct {
		bool numeric; /* aligned to the right */
		size_t width;
	} column[TABLE_COLUMNS_MAX];
	size_t cell_count;   /* with the headings */
	struct buffer cells; /* escaped, each with its NUL */
};

void table_column(struct table *table, const char *heading, bool numeric);
void table_add(struct table *table, const char *const *cells, bool are_headings);

/* As in printf(), a '-' before a heading aligns its column to the left. */
#define table_headings(table, ...) table_add(table, (const char *[]){ __VA_ARGS__, NULL }, true)
#define table_cells(table, ...) table_add(table, (const char *[]){ __VA_ARGS__, NULL }, false)

/* Appends the row that starts at `cells` to `line`, and returns the start of the next. */
const char *table_format_row(const struct table *table, const char *cells, struct buffer *line);

/* Prints it, and frees it. */
void table_print(struct table *table, FILE *stream);

/* A JSON string, in which bytes that are not UTF-8 read \xNN. */
json_t *json_text(const char *text);

/* These take the value over. */
#define json_put(object, key, value) must_not_fail(json_object_set_new(object, key, value))
#define json_push(array, value) must_not_fail(json_array_append_new(array, value))

/* Prints it to standard output, indented on a terminal and otherwise as one line, and frees it. */
void json_print(json_t *value);

#endif
