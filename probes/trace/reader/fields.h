/* The fields of one line, the numbers in them, and what its columns mean. */
#ifndef GRUNNING_TRACE_FIELDS_H
#define GRUNNING_TRACE_FIELDS_H

#include "probes/trace/reader/lines.h"
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define FIELDS_MAX 32

/* Without the blanks around it, or its quotes. */
struct field {
	char *text;
	size_t size;
	bool quoted; /* and so a quote inside it is still doubled */
};

struct field_list {
	struct field fields[FIELDS_MAX];
	unsigned count;
	bool open_quote; /* a field began with a quote that never closed, and was taken as it is */
};

/* Changes no byte. Field number `most` takes the rest of the line, since RADICAL quotes nothing. */
void row_split(struct field_list *row, char *text, size_t size, char separator, unsigned most);

/* These two rewrite the field in place: "" to ", and %XX to its byte. */
void field_unquote(struct field *field);
void field_decode(struct field *field);

static inline bool field_is(const struct field *field, const char *word)
{
	return field->size == strlen(word) && !memcmp(field->text, word, field->size);
}

/*
 * Seconds, to the nearest nanosecond. A comma may stand for the point. -EINVAL for no number,
 * -ERANGE past TRACE_TIME_MAX, and -EDOM for one like 1.68E+09, which has lost its seconds.
 */
int parse_seconds(const char *text, size_t size, int64_t *nanos);

enum column {
	COLUMN_TIME,
	COLUMN_EVENT,
	COLUMN_UID,
	COLUMN_STATE,
	COLUMN_MESSAGE,
	COLUMNS
};

struct column_layout {
	char separator;
	unsigned width;	    /* fields in a row; 0 while nothing is known */
	int place[COLUMNS]; /* or -1 */
};

enum layout_match {
	FOUND_NOTHING,
	FOUND_LAYOUT,
	FOUND_ERROR, /* the line is a header or a record, but not of a trace */
};

/* Both leave `layout` alone unless they find one, and set `cause` only for FOUND_ERROR. */
enum layout_match layout_from_header(struct column_layout *layout, const struct line *line,
				     const char **cause);
enum layout_match layout_from_record(struct column_layout *layout, const struct line *line,
				     const char **cause);

#endif
