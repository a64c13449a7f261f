/* Output in two forms: aligned tables for people, and JSON for programs. Both take any bytes. */
#ifndef GRUNNING_CLI_TABLE_H
#define GRUNNING_CLI_TABLE_H

#include "base/buffer.h"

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

void table_text_column(struct table *table, const char *heading);
void table_number_column(struct table *table, const char *heading);
void table_cell(struct table *table, const char *text);

/* Appends the row that starts at `cells` to `line`, and returns the start of the next. */
const char *table_format_row(const struct table *table, const char *cells, struct buffer *line);

/* Prints it, and frees it. */
void table_print(struct table *table, FILE *stream);

/* A JSON string, in which bytes that are not UTF-8 read \xNN. */
json_t *json_text(const char *text);

/* These take the value over, and die if it is NULL or memory is short. */
void json_put(json_t *object, const char *key, json_t *value);
void json_push(json_t *array, json_t *value);

/* Prints it to standard output, indented on a terminal and otherwise as one line, and frees it. */
void json_print(json_t *value);

#endif
