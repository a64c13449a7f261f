/* The fields of one line, and the numbers in them. */
#ifndef GRUNNING_TRACE_FIELDS_H
#define GRUNNING_TRACE_FIELDS_H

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

#endif
