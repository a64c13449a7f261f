/* Escaping and reading into a buffer that grows, and comparing the paths of accounts. */
#ifndef GRUNNING_BASE_TEXT_H
#define GRUNNING_BASE_TEXT_H

#include "base/buffer.h"
#include "base/escape.h"

/* These append all of `text`, escaped as by escape_text() and escape_json(). */
void text_escape(struct buffer *out, const char *text, size_t size, enum text_escapes escapes);
void text_escape_json(struct buffer *out, const char *text, size_t size);

/* Whether `path` is the account `ancestor`, or is below it. Every path is within "". */
static inline bool path_is_within(const char *path, const char *ancestor)
{
	size_t size = strlen(ancestor);

	return !size || (!strncmp(path, ancestor, size) && (!path[size] || path[size] == '/'));
}

/* Fills an empty buffer from a file, or from standard input if `path` is NULL. -EFBIG, -errno. */
int buffer_read_file(struct buffer *out, const char *path, size_t limit);

#endif
