/* Escaping into a buffer that grows, and comparing the paths of accounts. */
#ifndef GRUNNING_BASE_TEXT_H
#define GRUNNING_BASE_TEXT_H

#include "base/buffer.h"
#include "base/escape.h"

/* How many bytes at the start of `text` need no escape. */
size_t text_fit_length(const char *text, size_t size, enum text_escapes escapes);

/* Appends `text`, with each unfit byte written as \xNN. */
void text_escape(struct buffer *out, const char *text, size_t size, enum text_escapes escapes);

/* Whether `path` is the account `ancestor`, or is below it. Every path is within "". */
static inline bool path_is_within(const char *path, const char *ancestor)
{
	size_t size = strlen(ancestor);

	return !size || (!strncmp(path, ancestor, size) && (!path[size] || path[size] == '/'));
}

#endif
